"""A database numbers the rows of outputs in `id`, and those numbers may be examples' ids too."""

from collections.abc import Mapping, Sequence
from shlex import quote

from evalsite.corpus.columns import TURN_KEYS, key, names_ids
from evalsite.corpus.model import Example
from evalsite.corpus.table import Table


def ask_if_rival_ids(table: Table, found: Mapping[str, int], examples: Sequence[Example]) -> None:
    """Asks where another column has the examples' ids too, and would place the rows otherwise."""
    if "id" not in found or "position" in found or table.source.has_chosen("id"):
        return
    rivals = [at for at in table.unused(found.values()) if names_ids(table.names[at])]
    if not (rivals := [at for at in rivals if key(table.names[at]) not in TURN_KEYS]):
        return
    known, own = {example.id for example in examples}, table.texts(found["id"])
    counter = list(map(str, range(1, len(table) + 1)))
    for position in rivals if not known.isdisjoint(own) else ():
        values, name = table.texts(position), table.header[position]
        are_ids = set(values) <= known and 2 * len(set(values)) > min(len(known), len(table))
        if are_ids and values not in (own, counter):
            usual = table.header[found["id"]]
            raise table.ask(
                f"both '{usual}' and '{name}' have the examples' ids, and they differ.",
                advice=f"Add --output-column id={quote(name)} if '{usual}' only numbers the rows, "
                f"or --output-column id={quote(usual)} if not.",
                decides=["id"],
                suggests={"id": name},
            )
