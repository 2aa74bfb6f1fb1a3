"""Files of preferences: a row for each comparison, with two systems and the winner."""

import re
from shlex import quote

import numpy as np

from evalsite.corpus.columns import RATING_FIELDS, Fields, candidates, key, names_in, spelling
from evalsite.corpus.numbers import plain_text
from evalsite.corpus.reading import some
from evalsite.corpus.systems import holds_texts
from evalsite.corpus.table import Table
from evalsite.judgements import exports, wide
from evalsite.judgements.joint import add_joint_columns
from evalsite.judgements.labels import Labels
from evalsite.judgements.metadata import is_metadata
from evalsite.judgements.preference import KEY
from evalsite.judgements.row_keys import ask_if_comparison_key, to_do_without_ids
from evalsite.judgements.tools import Export, plain_choice
from evalsite.judgements.unexplained import UNUSED, accepts_the_rest, named_unused
from evalsite.stats.samples import Floats, pair_codes

OUTCOMES = "outcomes"  # The setting with the codes for a win of A, a win of B, and a tie.
PAIR = "pair"  # The setting with the two systems, where every row compares the same two.
ALWAYS = "always "  # With a name after it, the column that the pair gives a side.
TO_COMPARE = (
    "If each row compares two systems, add --column system_a=NAME --column system_b=NAME, or "
    f"--column {PAIR}=SYSTEM,SYSTEM if they are always the same two, or with one name if "
    "only one is."
)
SIDES = ["system_a", "system_b"]
COMPARING = [*SIDES, "winner"]  # To name one of these says that a table holds preferences.
FIELDS: Fields = {
    "id": RATING_FIELDS["id"] + " | questionid promptid | srcindex",
    "system_a": "systema | modela sysa | left leftsystem systemleft leftmodel modelleft "
    "| system1 sys1 model1 system1id generator1",
    "system_b": "systemb | modelb sysb | right rightsystem systemright rightmodel modelright "
    "| system2 sys2 model2 system2id generator2",
    "winner": "winner | preference preferred choice better verdict",
    **{field: RATING_FIELDS[field] for field in ("annotator", "dialogue_id", "response_id")},
    "criterion": "criterion aspect dimension",
    "criteria": "",
}
_PROMPT: Fields = {"prompt": "questionid promptid | prompt question"}
# One of these may be only a part of the prompt, so it can group examples but not name them.
_PARTS_OF_PROMPT = ("instruction", "context", "query", "input")
_FEWEST_PROMPTS = 10
_RESPONSES = ("response", "option", "output", "answer", "sentence", "summary", "text")
_FIRST, _SECOND = (
    {word, side, f"model{side}", f"system{side}", place}
    | {noun + mark for noun in _RESPONSES for mark in (side, digit)}
    for word, side, digit, place in [("left", "a", "1", "first"), ("right", "b", "2", "second")]
)
_TIE = re.compile(
    r"tied?|draw|equal|(aboutthe|the)?same|both|neither|(tieboth|both|equally)(bad|good)|no(preference|difference)"
)
_HOW_MUCH = re.compile(
    r"(?i)(?<=\w)[\W_]{0,3}(is|was)?[\W_]?"
    r"(slightly|somewhat|clearly|much|significantly)?[\W_]?better\W?$"
)
_SIDE = re.compile(r"(?i:(?<![a-z])(a|b|left|right)(?![a-z]))|(?<=[a-z])[AB]\b|[012]")
_NO_ANSWER = frozenset(["-", "na", "n/a", "nan", "null"])


def holds_preferences(table: Table) -> bool:
    chosen, found = table.source.columns, candidates(table.names, FIELDS)
    if chosen.get(PAIR):
        return True
    if "system" in chosen:
        return False
    if any(map(chosen.get, COMPARING)):
        return True
    if {"winner", "loser"} <= set(map(key, table.header)) and not found["system_a"]:
        problem = "it has winners and losers, but not the sides on which they were shown."
        raise table.source.error(None, f"{problem} Give system_a, system_b and winner.")
    has_winners = found["winner"] or _has_winners_by_criterion(table) or _is_a_study_s(table)
    # In a dialogue's row, `system1` and `system2` are its turns.
    has_sides = all(found[side] and not holds_texts(table, found[side][0]) for side in SIDES)
    return has_sides and bool(has_winners)


def _has_winners_by_criterion(table: Table) -> bool:
    """A preview names `quality1` for `quality1` and `quality2`, which are each side's ratings."""
    said = table.source.columns
    if "criteria" not in said:
        return False
    parts = [] if said.get(OUTCOMES) else wide.numbered_parts(table, range(len(table.header)))
    first = {position for part in parts[:1] for position in part.answers.values()}
    return not (first and first >= {*table.chosen("criteria", said["criteria"], True)})


def _is_a_study_s(table: Table) -> bool:
    return table.header[: len(exports.BEFORE_WINNERS)] == exports.BEFORE_WINNERS and (
        set(exports.AFTER_ANSWERS) <= set(table.header)
    )


def locate(export: Export) -> tuple[dict[str, int], dict[str, int], dict[int, str]]:
    """The column of each field, that of each criterion's winners, and the parts of a joint id."""
    table = export.table
    chosen = {field: name for field, name in table.source.columns.items() if field in FIELDS}
    # A form may have left these empty, though no table of preferences can do without them.
    chosen = {field: name for field, name in chosen.items() if name or field not in COMPARING}
    chosen |= (pair := _add_pair(table))
    joint = add_joint_columns(table, FIELDS, chosen)
    criteria = chosen.pop("criteria", "")
    if "id" in export.fallbacks and not table.source.is_settled("id"):
        # A tool numbers its tasks, several of which may compare responses to one example.
        others = {field: name for field, name in chosen.items() if field != "id"}
        ids = table.claims(FIELDS, others, hidden=export.own)["id"] or [export.fallbacks["id"]]
        if len(ids) > 1:
            raise table.ask(f"the id could be in {some([table.header[at] for at in ids])}.", "id")
        chosen["id"] = table.header[ids[0]]
    if _is_a_study_s(table) and not criteria:
        columns = list(range(len(exports.BEFORE_WINNERS), table.header.index("seconds")))
    else:
        # A study's file calls the column of the usual criterion `winner`.
        names = [name.strip() for name in criteria.split(",")]
        names = [one if one != KEY or KEY in table.header else "winner" for one in names]
        columns = table.chosen("criteria", ",".join(names), several=True)
    found = table.locate(FIELDS, SIDES, {"winner": ""} | chosen if columns else chosen)
    for side in pair:  # A form offers only the file's own columns.
        del table.found[side]
    if not columns and "winner" not in found:
        raise table.ask(
            "there is no column for the winner. Several such columns are named as the criteria.",
            advice="Add --column winner=NAME. If each criterion has a column of winners, add "
            "--column criteria=NAME,NAME. If each person has one, add --column wide={annotator} "
            "too.",
        )
    titles = (table.header[position].lower() for position in columns)
    winners = {
        KEY if title == "winner" else title: at for title, at in zip(titles, columns, strict=True)
    } or {KEY: found.pop("winner")}
    _find_prompt(table, found)
    free = table.unused([*found.values(), *winners.values(), *joint, *named_unused(table)])
    # Each row counts as an example of its own only where no other column could name them.
    is_preview = "id" in chosen and accepts_the_rest(table)  # There the job's question follows.
    may_have_ids = bool(free) or "dialogue_id" in found
    if "id" not in found and may_have_ids and not (table.source.has_chosen("id") or is_preview):
        advice = "Add --column id=NAME, or id=NAME,NAME if it takes several columns."
        advice += to_do_without_ids(table)
        raise table.ask("there is no column for the id.", "id", advice=advice, decides=["id"])
    if "id" in found and not (table.source.has_chosen("id") or export.tool):
        ask_if_comparison_key(table, found, free)
    return found, winners, joint


def _add_pair(table: Table) -> dict[str, str]:
    """Adds a column for each side, if the user has named the two systems."""
    if not (said := table.source.columns.get(PAIR)):
        return {}
    names = names_in(said)
    sides = (
        SIDES if len(names) == 2 else [one for one in SIDES if not table.source.columns.get(one)]
    )
    if len(names) != len(sides):
        raise table.source.ask(
            f"'{PAIR}' needs the names of two systems with a comma between, or one name and a "
            "column for the other side."
        )
    titles = {side: ALWAYS + name for side, name in zip(sides, names, strict=True)}
    for title, name in zip(titles.values(), names, strict=True):
        table.add(title, [name] * len(table))
    return titles


def by_annotator(table: Table, winners: dict[str, int]) -> dict[str, dict[str, int]]:
    """Each person's columns of winners, if their names say whose they are. Otherwise nobody's."""
    source, names = table.source, [table.header[at] for at in winners.values()]
    pattern = source.columns.get("wide") or wide.evident_pattern(names, ["annotator"])
    if not pattern:
        return {"": winners}
    parts = wide.parts_by_pattern(table, winners.values(), pattern)
    if parts[0].texts.keys() != {"annotator"}:
        raise source.ask("for preferences, a pattern has {annotator}, and perhaps {criterion}.")
    source.reading.notes.append(f"The names of the winners' columns are read as {pattern}.")
    return {
        part.texts["annotator"]: {
            KEY if name in (wide.UNNAMED, "winner") else name: at
            for name, at in part.answers.items()
        }
        for part in parts
    }


def ask_if_choices(table: Table, free: list[int], rated: list[int]) -> None:
    """Beside two responses, a code such as 1, 2 or 0 may name the better one, and has no mean."""
    names = {key(table.names[at]): table.header[at] for at in free if at not in rated}
    shown = [
        [name for word, name in names.items() if word in side and word.startswith(_RESPONSES)]
        for side in (_FIRST, _SECOND)
    ]
    is_coded = all(table.is_numeric(at) and len({*table.coded(at)[0]} - {""}) <= 3 for at in rated)
    if all(shown) and rated and is_coded:
        raise table.ask(
            f"each row has two responses, '{shown[0][0]}' and '{shown[1][0]}', so "
            f"{some([table.header[at] for at in rated])} may say which is better.",
            advice=f"{TO_COMPARE} Then leave out --column system. If they are ratings of one "
            f"system, add --column {UNUSED}={quote(f'{shown[0][0]},{shown[1][0]}')}.",
            decides=[UNUSED],
        )


def response_columns(table: Table, free: list[int]) -> list[int]:
    """The two columns of sentences whose names differ only in the side, or none."""
    groups: dict[str, list[int]] = {}
    for position in free:
        if not is_metadata(stem := _SIDE.sub("", table.names[position])):
            groups.setdefault(key(stem), []).append(position)
    pairs = (own for own in groups.values() if len(own) == 2 and all(map(table.is_prose, own)))
    return next(pairs, [])


def _find_prompt(table: Table, found: dict[str, int]) -> None:
    """Comparisons on one prompt depend on each other, though an id may name just the pair."""
    prompts = [at for at in candidates(table.names, _PROMPT)["prompt"] if at not in found.values()]
    if not prompts and "id" in found:
        parts = (at for at, name in enumerate(table.names) if key(name) in _PARTS_OF_PROMPT)
        prompts = [at for at in parts if len(table.coded(at)[0]) >= _FEWEST_PROMPTS][:1]
    if len(prompts) != 1 or "dialogue_id" in found:
        return
    if "id" not in found:
        if not table.source.has_chosen("id"):
            found["id"] = prompts[0]
            table.found["id"] = table.header[prompts[0]]
        return
    (ids, units), (texts, codes) = table.coded(found["id"]), table.coded(prompts[0])
    is_shared = len(texts) < len(ids) == pair_codes(units, codes).max() + 1
    if not is_shared or table.source.has_chosen("dialogue_id"):
        return
    name = table.header[prompts[0]]
    # A few examples may have one text by chance, unlike the pairs that an example is cut into.
    if 1.5 * len(texts) > len(ids) and table.is_prose(prompts[0]):
        raise table.ask(
            f"{len(ids):,} ids have only {len(texts):,} different texts in '{name}'. Comparisons "
            "that depend on each other must count as one dialogue in tests.",
            advice=f"If those with one text do, add --column dialogue_id={quote(name)}. If their "
            "texts are only equal by chance, add --column dialogue_id=.",
            decides=["dialogue_id"],
            suggests={"dialogue_id": name},
        )
    found["dialogue_id"], table.found["dialogue_id"] = prompts[0], name
    table.source.reading.notes.append(
        f"Several ids share a '{name}', so those count as one dialogue."
    )


def outcomes(table: Table, position: int, found: dict[str, int]) -> Floats:
    """The first side's share of each row's win, or NaN where the cell is empty."""
    cells, first, second = (Labels(*table.coded(at)) for at in (position, *map(found.get, SIDES)))
    headers = [key(table.header[found[side]]) for side in SIDES]
    codes = _codes(table)
    systems = {*first.names, *second.names}

    def without_degree(cell: str) -> str:
        """`Left is much better` is a whole win."""
        return cell if cell.casefold() in codes or cell in systems else _HOW_MUCH.sub("", cell)

    cells = cells.renamed(plain_choice).renamed(without_degree)

    def side_of(cell: str) -> float:
        if (code := cell.casefold().removesuffix(".0")) in codes:
            return codes[code]
        if _TIE.fullmatch(word := key(cell)) or cell == "=":
            return 0.5
        if word in _FIRST or word == headers[0]:
            return 1.0
        return 0.0 if word in _SECOND or word == headers[1] else np.nan

    by_side = np.array(list(map(side_of, cells.names)))[cells.codes]
    blank = cells.among([""])
    if not np.isnan(by_side[~blank]).any() and _is_a_study_s(table):
        return by_side
    # A name must match exactly where it could be a side too, as with a system named `A`.
    numbers: dict[str, int] = {}
    plain = [
        np.array(
            [numbers.setdefault(_spelling(name, side_of(name)), len(numbers)) for name in names]
        )
        for names in (cells.names, first.names, second.names)
    ]
    said, a, b = (own[one.codes] for own, one in zip(plain, (cells, first, second), strict=True))
    by_name = np.select([said == a, said == b], [1.0, 0.0], np.nan)
    blank |= cells.renamed(str.lower).among(_NO_ANSWER) & np.isnan(by_name)
    missing = [*map(plain_text, table.source.columns.get("missing", "").split(","))]
    blank |= cells.renamed(lambda cell: plain_text(cell).removesuffix(".0")).among(missing)
    lacks_side, lacks_name = (np.isnan(one) & ~blank for one in (by_side, by_name))
    name = table.header[position]
    if len(unknown := np.flatnonzero(lacks_side & lacks_name)):
        (cell,) = cells[unknown[:1]].tolist()
        problem = f"'{cell[:40]}' in '{name}' is not a, b, tie, or the name of one of the systems."
        problem += " It may be a code for the winner. If it counts votes, write a row for each."
        raise table.source.ask(
            str(table.source.error(table.numbers[unknown[0]], problem)),
            "If it is a code, give those for a win of A, a win of B and a tie, as in "
            f"--column {OUTCOMES}=1,2,0, or {OUTCOMES}='1|2,4|5,3' where several mean the same. "
            "If it is no answer, add --column missing=TEXT.",
            whole=True,
        )
    uses_names, uses_sides = lacks_side.any(), (lacks_name & (by_side != 0.5)).any()
    clashes = np.flatnonzero(~blank & ~lacks_side & ~lacks_name & (by_side != by_name))
    if len(clashes) and uses_names == uses_sides:
        (cell,) = cells[clashes[:1]].tolist()
        problem = f"'{cell}' in '{name}' could be a side or a system. Write left and right instead."
        raise table.source.error(table.numbers[clashes[0]], problem)
    usual, other = (by_name, by_side) if uses_names else (by_side, by_name)
    return np.where(blank, np.nan, np.where(np.isnan(usual), other, usual))


def _codes(table: Table) -> dict[str, float]:
    """0 may be the first side, the second or a tie, so only the user can say."""
    said = table.source.columns.get(OUTCOMES, "")
    codes = [code.strip().casefold() for code in said.split(",")] if said else []
    if said and (len(codes) not in (2, 3) or len(set(codes) - {""}) < len(codes)):
        problem = f"'{OUTCOMES}' needs different codes for a win of A, a win of B, and any tie."
        raise table.source.ask(problem)
    pairs = zip(codes, (1.0, 0.0, 0.5), strict=False)
    return {code.strip(): share for several, share in pairs for code in several.split("|")}


def _spelling(name: str, side: float) -> str:
    return spelling(name) if np.isnan(side) else name
