"""The words of the form that asks how to read a file."""

from evalsite.corpus.extra_outputs import EXTRA
from evalsite.corpus.output_checks import KEEP
from evalsite.corpus.output_counts import ABSENT

ENCODINGS = {
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp1257": "Baltic",
    "cp1258": "Vietnamese",
    "cp874": "Thai",
    "cp932": "Japanese",
    "gb18030": "Simplified Chinese",
    "cp950": "Traditional Chinese",
    "cp949": "Korean",
    "mac_roman": "Western European, on an old Mac",
}
_DIALOGUE = (
    "Dialogue id",
    "Rows of one conversation depend on each other, and tests allow for it.",
)
_DATASET = {
    "reference": ("Reference", "What the system should say. Most metrics compare with it."),
    "context": ("Context", "What the user said, or a list of the turns so far."),
    "knowledge": ("Knowledge", "Passages or triples that the response may draw on."),
    "acts": ("Acts", "What the response should express, such as inform(time=7 pm)."),
    "id": ("Example id", "Outputs and ratings name it. Without one, rows count from 1."),
    "dialogue_id": _DIALOGUE,
    "question": ("Last user turn", "Only where the context stops before it."),
    "instructions": ("Instructions", "What the system was told, such as a system prompt."),
    "domain": ("Domain", "A topic by which boards can be sliced."),
    "split": ("Split", "Train, dev or test."),
    "entities": ("Entities", "The names and values that the response should mention."),
    "between": (
        "Mark between texts",
        "Where a cell holds several references, or a line several columns. Such as ||| or \\n.",
    ),
    "without": ("Rows to leave out", "Such as status=failed, or reference= for empty ones."),
    "lists": (
        "Lists in cells",
        "Write apart if each text is a reference, join if they make one, or text for no list.",
    ),
    "system": ("System", "Where each example has a row for each system. It is then kept once."),
    "text": ("Turn's text", "For a table with a row for each turn: what was said."),
    "speaker": ("Speaker", "For a table with a row for each turn: who said it."),
    "system_speaker": ("System's speaker", "The name of the speaker whose turns are the examples."),
    "turn": ("Turn's number", "Without one, the turns are in the order of the rows."),
    "replies": ("Replies to score", "Write last if only each log's last reply is an example."),
    "rows": ("List of turns", "Where a row holds a whole dialogue, the column with its turns."),
}
# Each field's label and meaning, for each kind of file.
ROLES = {
    "dataset": _DATASET,
    "outputs": {
        "response": ("Response", "What the system said. This is scored."),
        "id": ("Example id", "Without one, rows are matched by their inputs, or else by order."),
        "system": ("System", "Where the rows are of several systems. Each gets a run."),
        "position": ("Position", "The example's place in the split, from 0 or from 1."),
        "dialogue_id": ("Dialogue id", "For responses that are listed dialogue by dialogue."),
        "without": ("Rows to leave out", "Such as status=failed."),
        "rows": _DATASET["rows"],
        ABSENT: ("Allow gaps", "A system is then scored on the examples that it has a row for."),
        EXTRA: ("Allow further outputs", "Those for examples that the split lacks are left out."),
        "missing": ("Signs for an empty output", "Such as NA, which R writes."),
        KEEP: ("Score as they are", "Even if they hold prompts or marks, or seem out of order."),
    },
    "ratings": {
        "id": ("Example id", "Which example the rated response answers."),
        "system": ("System", "Whose response was rated."),
        "system_a": ("System A", "The one that was shown first, or on the left."),
        "system_b": ("System B", "The other one."),
        "winner": ("Winner", "A side, a system's name, or a tie."),
        "outcomes": (
            "Codes for the winner",
            "For a win of A, a win of B and a tie, as in 1,2,0 or 1|2,4|5,3.",
        ),
        "annotator": ("Annotator", "Who rated it. Tests then allow for each person's habits."),
        "response": ("Response", "The rated text. It must be what the system's run wrote."),
        "response_a": ("Response A", "What system A's run wrote, or a chat that ends with it."),
        "response_b": ("Response B", "The same for system B."),
        "context": ("Context", "What the user said. Without ids, it tells the examples apart."),
        "criteria": ("Criteria", "The columns that hold ratings, as numbers or as words."),
        "missing": ("Codes for no answer", "Such as -99. Write none if every value is real."),
        "points": ("Words for the points", "Worst first, between commas. They become 1, 2, 3…"),
        "without": ("Rows that don't count", "Such as status=rejected. Write none if all count."),
        "repeats": (
            "Repeated ratings",
            "Write first, last or all to say which count, or apart if they are different examples.",
        ),
        "wide": (
            "Pattern of the names",
            "For a wide table, such as {system}, {criterion}_{system} or {annotator}.",
        ),
        "lower_is_better": ("Less is better on", "Criteria, between commas, such as rank."),
        "higher_is_better": ("More is better on", "Criteria whose names suggest otherwise."),
        "between": (
            "Mark between systems",
            "Where a cell lists several, such as a comma or space.",
        ),
        "names": ("Other names of systems", "The file's and the site's, as in human=Reference."),
        "pair": ("The two systems", "Where every row says which of the same two is better: a,b."),
        "headers": ("Rows of names", "Write 2 if the row below the header names columns too."),
        "rows": ("List of ratings", "In JSON, the key of a list whose objects are the rows."),
        "criterion": ("Criterion", "For a table that names the criterion in each row."),
        "dialogue_id": _DIALOGUE,
        "response_id": ("Response id", "Marks one judgement that several systems share."),
        **{
            name: _DATASET[name]
            for name in ("question", "knowledge", "acts", "reference", "domain")
        },
    },
}
NONE_AT_ALL = "(none at all)"
NONE_MEANS = {
    ("dataset", "id"): "None, and each row is an example of its own",
    ("dataset", "system"): "None, and each row is an example of its own",
    ("outputs", "id"): "None, and the rows are in the examples' order",
    ("outputs", "system"): "None, and all are of one system",
    ("ratings", "system"): "None, and all are of one system, named after the file",
    ("ratings", "annotator"): "None, and the sheets don't say who rated",
}
# These fields may have several columns. The first is chosen from a list, and the others are ticked.
FURTHER = {
    ("dataset", "reference"): ("Further references", "Other columns that each hold one."),
    ("dataset", "id"): ("Also part of the id", "Such as a turn's number."),
    ("dataset", "system"): ("Also part of the system's name", "Such as a prompt or a seed."),
    ("outputs", "response"): ("Further systems", "Other columns of responses. Each gets a run."),
    ("outputs", "system"): ("Also part of the system's name", "Such as a prompt or a seed."),
    ("ratings", "id"): ("Also part of the id", "Such as a turn's number."),
    ("ratings", "system"): ("Also part of the system's name", "Such as a prompt or a setting."),
}
