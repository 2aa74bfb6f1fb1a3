"""Some usual names of columns mean something else in a table of ratings."""

from collections.abc import Collection
from shlex import quote

from evalsite.corpus.columns import (
    VAGUE_CONTEXT,
    key,
)
from evalsite.corpus.reading import some
from evalsite.corpus.table import Table
from evalsite.judgements.keys import combined, determines, sharing
from evalsite.judgements.metadata import is_metadata

# What a system was given. Where a table has no ids, these tell its examples apart.
INPUTS = ("context", "question", "knowledge", "acts")
_DATASET_KEYS = ("dataset", "datasetname", "corpus")
MOST_ASKED = 10  # a column with more different texts is not taken for the names of criteria


def correct(table: Table, found: dict[str, int], chosen: Collection[str]) -> None:
    """In a rating tool, a `user` is who rated, and a `session_id` is their sitting."""
    names = {field: table.names[at] for field, at in found.items() if field not in chosen}
    if key(names.get("question", "")) == "user" and not table.is_prose(found["question"]):
        found.setdefault("annotator", found.pop("question"))
    if key(names.get("system", "")).endswith("bot") and _holds_turns(table, found["system"]):
        found.setdefault("response", found.pop("system"))
    # Beside ids, a `source` with a few short values is where a row came from, and no context.
    is_vague = key(names.get("context", "")) in VAGUE_CONTEXT and "id" in found
    if is_vague and not table.is_prose(found["context"]):
        del found["context"]
    if "response" in names and _is_no_response(table, found):
        del found["response"]
    if key(names.get("dialogue_id", "")) == "sessionid" and "annotator" in found:
        sessions, people = (table.coded(found[one])[1] for one in ("dialogue_id", "annotator"))
        is_own = determines(sessions, people)
        if is_own and (sessions.max() == people.max() or names["dialogue_id"][0] == "_"):
            del found["dialogue_id"]


def _holds_turns(table: Table, position: int) -> bool:
    """A system's name may have several words too, but it repeats."""
    return table.is_prose(position) and 20 * len(table.coded(position)[0]) > len(table)


def _is_no_response(table: Table, found: dict[str, int]) -> bool:
    """A `text` or an `answer` that is the same for all systems is their input, or the reference."""
    keys = [found["id"]] if "id" in found else [found[f] for f in INPUTS if f in found]
    rivals = [at for at in table.unused(found.values()) if not is_metadata(table.names[at])]
    if not (keys and "system" in found and any(map(table.is_prose, rivals))):
        return False
    examples = combined(*(table.coded(position)[1] for position in keys))
    systems, texts = (table.coded(found[field])[1] for field in ("system", "response"))
    return sharing(examples, systems) >= 1.5 and sharing(examples, texts) < 1.05


def take_dataset_as_domain(table: Table, found: dict[str, int], taken: list[int]) -> None:
    """Not if it varies within an example: it may then be what a model was trained on."""
    free = table.unused([*found.values(), *taken])
    named = [at for at in free if key(table.names[at]) in _DATASET_KEYS]
    keys = [found["id"]] if "id" in found else [found[f] for f in INPUTS if f in found]
    if len(named) == 1 and keys and "domain" not in (*found, *table.source.columns):
        examples = combined(*(table.coded(position)[1] for position in keys))
        names, codes = table.coded(named[0])
        if len(names) > 1 and determines(examples, codes):
            found["domain"] = named[0]


def ask_if_question_is_criterion(table: Table, found: dict[str, int]) -> None:
    """A column `question` may hold what the annotator was asked, and not the user's turn."""
    if (
        "question" not in found
        or "criterion" in found
        or any(map(table.source.has_chosen, ("question", "criterion")))
    ):
        return
    fields = [one for one in ("id", "system", "annotator", *INPUTS) if one != "question"]
    others = [table.coded(found[field])[1] for field in fields if field in found]
    texts, codes = table.coded(found["question"])
    are_words = len(texts) > 1 and not table.is_prose(found["question"])
    is_shared = others and sharing(combined(*others), codes) >= 1.5
    if len(texts) <= MOST_ASKED and (is_shared or (are_words and 5 * len(texts) <= len(table))):
        name = table.header[found["question"]]
        raise table.ask(
            f"'{name}' has only a few values, such as {some(texts, 2)}, so it may "
            "name the criterion.",
            advice=f"Add --column criterion={quote(name)} if it names criteria, or "
            f"--column question={quote(name)} if it holds what the user said.",
            decides=["criterion"],
        )
