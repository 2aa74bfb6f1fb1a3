"""A table that also holds several systems' outputs has each example once for each of them."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from shlex import quote

from evalsite.corpus import limits
from evalsite.corpus.columns import names_ids
from evalsite.corpus.reading import some
from evalsite.corpus.systems import SYSTEM, usual_columns
from evalsite.corpus.table import Table, as_text

OF_OTHER_SYSTEM = "the same example for another system"  # why a row is left out


def ask_if_row_key(table: Table, position: int, used: list[int]) -> None:
    """A database gives each system's row a key of its own, which is then no example's id."""
    free, rest = table.unused(used), [at for at in used if at != position]
    if not free or not rest or table.source.has_chosen("id"):
        return
    examples = list(_rows(table, rest))
    if 1.5 * len(set(examples)) > len(set(_rows(table, [position]))):
        return
    usual = [at for at in usual_columns(table) if at in free and len(set(_rows(table, [at]))) > 1]
    if naming := usual or [at for at in free if _shares_examples(table, at, examples)]:
        name = table.header[position]
        raise table.ask(
            f"rows with different values of '{name}' repeat one example for several values of "
            f"'{table.header[naming[0]]}', so '{name}' may only number the rows.",
            advice=f"If so, add --column id=, or name the column that has the examples' ids. "
            f"Otherwise add --column id={quote(name)}.",
            decides=["id"],
            suggests={"id": ""},
        )


def has_shuffled_numbers(table: Table, position: int) -> bool:
    """Outputs that have these numbers, or are sorted by them, would fit the wrong examples."""
    if not as_text(table.cells(position, 1)[0]).isdecimal():
        return False
    values = list(dict.fromkeys(map(as_text, table.cells(position))))
    first = int("0" not in values)
    numbers = list(map(str, range(first, first + len(values))))
    return len(values) > 3 and values != numbers and set(values) == set(numbers)


def ask_if_shared_id(table: Table, found: dict[str, int], references: list[int]) -> None:
    """A column such as `sample_idx` may give each example a number that its systems share."""
    free = table.unused([*found.values(), *references])
    systems = [at for at in usual_columns(table)[:1] if at in free]
    if not systems or not references or table.source.has_chosen("id"):
        return
    if "id" in found and len(set(_rows(table, [found["id"]]))) < len(table):
        return
    example = [*references, *(at for field, at in found.items() if field != "id")]
    named = [at for at in free if names_ids(table.names[at]) or has_shuffled_numbers(table, at)]
    for position in [at for at in named if at not in systems]:
        size, name = len(set(_rows(table, [position]))), table.header[position]
        is_shared = 1.5 * size <= len(set(_rows(table, [position, *systems])))
        if is_shared and size == len(set(_rows(table, [position, *example]))):
            raise table.ask(
                f"the systems in '{table.header[systems[0]]}' share the values of '{name}', so "
                "those may be the examples' ids.",
                advice=f"If so, add --column id={quote(name)}. If not, add --column id=.",
                decides=["id"],
                suggests={"id": name},
            )


def ask_if_inputs_differ(
    table: Table, found: dict[str, int], inputs: Sequence[str], references: list[int]
) -> None:
    """Each system may have its own prompt, or a history that holds its own earlier replies."""
    given = [field for field in inputs if field in found]
    used, said = [*references, *found.values()], table.source.columns.get(SYSTEM)
    if not (given and references and (said or (said is None and table.unused(used)))):
        return
    shared = [*references, *(at for field, at in found.items() if field not in given)]
    if 1.5 * len(set(examples := list(_rows(table, shared)))) > len(table):
        return
    telling = (at for at in table.unused(used) if _shares_examples(table, at, examples))
    if not (naming := _naming(table, used) or list(telling)):
        return
    whole, systems = [*shared, *(found[field] for field in given)], list(_rows(table, naming))
    # Short references also recur within one system, and `_firsts` allows for that.
    fewest, most = (len(_firsts(_rows(table, own), systems)) for own in (shared, whole))
    if 1.5 * fewest <= len(table) and most > fewest:
        options = " ".join(f"--column {field}=" for field in given)
        raise table.ask(
            f"the systems in '{table.header[naming[0]]}' have the same references after different "
            f"texts in {some([table.header[found[field]] for field in given])}, so each may have "
            "had an input of its own.",
            advice=f"To compare them on the references, add {options}. If each row is an example "
            f"of its own, add --column {SYSTEM}=.",
        )


def _naming(table: Table, used: list[int]) -> list[int]:
    """The columns that tell the systems apart."""
    if (said := table.source.columns.get(SYSTEM)) is None:
        return [at for at in usual_columns(table)[:1] if at not in used]
    return table.chosen(SYSTEM, said, several=True)


def once_each(table: Table, used: list[int], has_ids: bool, has_inputs: bool) -> Table:
    """`used` are the columns that have a role. Rows with one id become one example anyway."""
    said, naming = table.source.columns.get(SYSTEM), _naming(table, used)
    if said == "" or (has_ids and not naming):
        return table
    examples = list(_rows(table, used))
    if 1.5 * len(set(examples)) > len(table):
        return table
    kept = _firsts(examples, list(_rows(table, naming))) if naming else range(len(table))
    if not has_ids and not said:
        _ask_if_repeated(table.take(kept), used, naming, has_inputs)
    if 1.5 * len(kept) > len(table) and not said:
        return table
    table.source.reading.leave_out(len(table) - len(kept), OF_OTHER_SYSTEM)
    return table.take(kept)


def _rows(table: Table, positions: Sequence[int]) -> Iterator[tuple[str, ...]]:
    return zip(*(map(as_text, table.cells(position)) for position in positions), strict=True)


def _firsts(examples: Iterable[tuple[str, ...]], systems: Sequence[Hashable]) -> list[int]:
    """A dataset may have one example twice. Each system then has it twice, and both are kept."""
    times, firsts = Counter[Hashable](), dict[Hashable, int]()
    for row, (example, system) in enumerate(zip(examples, systems, strict=True)):
        example = tuple(" ".join(text.split()) for text in example)
        times[example, system] += 1
        firsts.setdefault((example, times[example, system]), row)
    return list(firsts.values())


def _ask_if_repeated(table: Table, used: list[int], naming: list[int], has_inputs: bool) -> None:
    """Short references repeat by chance, but not equally often for each value of a column."""
    examples = list(_rows(table, used))
    filled = list(filter(any, examples))  # Empty rows are refused later, with their own advice.
    if 1.5 * (distinct := len(set(filled))) > len(filled):
        return
    telling = [at for at in table.unused([*used, *naming]) if _shares_examples(table, at, examples)]
    if not telling and not (has_inputs and distinct >= 10):
        return
    names = table.name_all([*naming, *telling]) if telling else ""
    problem = f"{len(table):,} of its rows repeat {distinct:,} examples"
    problem += f", once for each value of {some([table.header[at] for at in telling])}" * any(names)
    raise table.ask(
        f"{problem}, so they may be several systems', runs' or people's.",
        advice=f"Add --column {SYSTEM}={quote(names or 'NAME')} with the columns that tell those "
        f"apart, or --column {SYSTEM}= if each row is an example of its own.",
        suggests={SYSTEM: names},
    )


def _shares_examples(table: Table, position: int, examples: Sequence[Hashable]) -> bool:
    """Whether the column's values are like systems: each has every example, or most have most."""
    groups: dict[str, Counter[Hashable]] = {}
    for value, example in zip(map(as_text, table.cells(position)), examples, strict=True):
        groups.setdefault(value, Counter())[example] += 1
        if len(groups) > limits.SYSTEMS:
            return False
    first, *others = groups.values()
    if len(first) > 2 and others and all(own == first for own in others):
        return True
    pairs, distinct = sum(map(len, groups.values())), len(set(examples))
    is_once_each = pairs >= 0.8 * len(table)
    return is_once_each and distinct >= 10 and pairs >= max(1.5, 0.6 * len(groups)) * distinct
