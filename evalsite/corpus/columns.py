"""The usual names of columns, and which column of a table holds which field."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

# A field's usual names. Names before a `|` win over those after it; equals are ambiguous.
Fields = Mapping[str, str]

_ID = "id | exampleid sampleid instanceid itemid uid guid"
_DIALOGUE_ID = "dialogueid | dialogid dialid conversationid convid chatid sessionid"
DATASET_FIELDS: Fields = {
    "reference": "reference references | ref refs target targets tgt gold groundtruth "
    "goldresponse referenceresponse targetresponse referencetext targettext humanreference "
    "goldanswer referenceanswer expectedanswer "
    "| response reply answer output completion | label labels",
    "id": _ID,
    "dialogue_id": _DIALOGUE_ID,
    "context": "context | history dialoguehistory dialoghistory messages | input prompt source src",
    "question": "question | query userquery user userutterance usermessage userinput | message",
    "instructions": "instructions instruction systemprompt",
    "acts": "acts | act dialogueacts dialogacts dialogueact dialogact da mr meaningrepresentation",
    "domain": "domain",
    "split": "split | datasplit partition",
    "knowledge": "knowledge | kb triples",
    "entities": "entities | goldentities",
}
# Beside responses, only these names mean the reference.
REFERENCE_NAMES = DATASET_FIELDS["reference"].rpartition("| response")[0]
OUTPUT_FIELDS: Fields = {
    "response": "response responses output outputs prediction predictions hypothesis hypotheses "
    "hyp pred generated generation generatedtext generatedresponse predictedresponse "
    "generatedreply modelreply "
    "modeloutput systemoutput modelresponse systemresponse candidate predictedtext "
    # LLaMA-Factory, lm-evaluation-harness, Inspect, FastChat, OpenAI, Anthropic and vLLM.
    "| decoded predict filteredresps responsebodychoices0messagecontent responsebodychoices0text "
    "choices0messagecontent choices0text resultmessagecontent0text outputs0text "
    "outputchoices0messagecontent choices0turns "
    "| completion reply answer text",
    "id": f"customid | {_ID}",
    "position": "",
    "dialogue_id": _DIALOGUE_ID,
}
RATING_FIELDS: Fields = {
    # Annotation tools number their rows in `id`, so beside `example_id` it is in doubt.
    "id": "id exampleid sampleid instanceid itemid | uid guid example item mrid | segid segmentid",
    "system": "system | systemname systemid sys sysname model modelname variant team submissionid "
    "| modelid dialogmodel dialoguemodel | bot botname chatbot",
    "annotator": "annotator | annotatorid rater raterid worker workerid judge judgeid "
    "participant participantid evaluator evaluatorid reviewer coder | userid username "
    "annotatorname ratername labeler completedby prolificpid prolificid subjectid respondent "
    "respondentid | email emailaddress",
    "dialogue_id": _DIALOGUE_ID,
    "response_id": "responseid",
}
TURN_KEYS = ("turn", "turnid", "turnidx", "turnindex", "turnnum", "turnnumber")
# A dataset's table may instead have a row for each turn.
TURN_FIELDS: Fields = {
    "text": "text utterance utterancetext content message value | response",
    "speaker": "speaker role | from sender agent interlocutor | author",
    "turn": " ".join([*TURN_KEYS, "| utteranceidx utteranceindex"]),
    **{f: DATASET_FIELDS[f] for f in ("dialogue_id", "id", "acts", "knowledge", "domain", "split")},
}
# Tables use these names for other things too, such as where a row came from.
VAGUE_CONTEXT = frozenset(["input", "source", "src"])
JUDGE_PREFIX = "(judge)"  # In a column of annotators, it comes before the name of a model.
# The keys under which chat logs keep their messages, and under which any format keeps its turns.
CHAT_KEYS = ("messages", "conversations", "conversation", "contents")
DIALOGUE_KEYS = frozenset([*CHAT_KEYS, "turns", "dialogue"])
_OF_IDS = ("id", "idx", "index", "key", "no", "nr", "num", "number", "pid", "qid", "uid", "uuid")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")


def key(name: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def spelling(name: str) -> str:
    """Equal for one system's or person's name as people type it: `GPT 4`, `gpt  4` and `gpt 4.`"""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".")


def words_in(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(unicodedata.normalize("NFKC", name))]


def names_in(typed: str) -> list[str]:
    """The names between commas."""
    return list(filter(None, map(str.strip, typed.split(","))))


def keys_of(*names: str) -> frozenset[str]:
    """Every name in some fields' lists."""
    return frozenset(" ".join(names).replace("|", " ").split())


KNOWN_KEYS = keys_of(*DATASET_FIELDS.values(), *OUTPUT_FIELDS.values(), *RATING_FIELDS.values())
REFERENCE_KEYS = keys_of(REFERENCE_NAMES)
# The names that only a row has. A whole document may well name its model or its split.
ROW_KEYS = KNOWN_KEYS - {"model", "modelname", "system", "split", "domain", "instructions"}


def looks_like_id(name: str) -> bool:
    """Whether the key of a JSON object is an id such as `d12:3`, and no column such as `ref2`."""
    return bool(re.search(r"\d", name)) and key(name).rstrip("0123456789") not in KNOWN_KEYS


def names_ids(name: str) -> bool:
    """Such as `prompt_id`, `docNo` or `qid`."""
    return "".join(words_in(name)[-1:]) in _OF_IDS


def is_index(name: str) -> bool:
    """The row numbers that pandas, R and polars write."""
    return re.fullmatch(r"|index|x|unnamed\d+|indexlevel\d+", key(name)) is not None


def candidates(
    header: Sequence[str], fields: Fields, chosen: Mapping[str, Sequence[int]] | None = None
) -> dict[str, list[int]]:
    """For each field, the positions of the columns with the best claim to it.

    A nested name such as `doc.context` counts by its last part, after all plain names. R writes
    `gold response` as `gold.response`, which is no system's response.
    """
    found = {field: list(positions) for field, positions in (chosen or {}).items()}
    taken = {position for positions in found.values() for position in positions}
    plain = {i: key(name) for i, name in enumerate(header) if i not in taken}
    nested = {
        i: key(header[i].rpartition(".")[2])
        for i in plain
        if "." in header[i] and plain[i] not in REFERENCE_KEYS
    }
    for field, names in fields.items():
        if field not in found:
            tiers = [set(tier.split()) for tier in names.split("|")]
            matches = (
                [i for i, name in keys.items() if name in tier]
                for keys in (plain, nested)
                for tier in tiers
            )
            found[field] = next(filter(None, matches), [])
    return found
