"""What was read from a file, and what was left out: the value that every import yields."""

from collections.abc import Iterable, Sequence

from msgspec import Struct


class Reading(Struct, omit_defaults=True):
    """Datasets, runs and studies store this, so a new field needs a default."""

    file: str
    format: str = ""
    encoding: str = ""  # only where it is a code page
    sheet: str = ""
    header_row: int | None = None  # 0 for a table that has no header
    rows: int = 0  # those that were used
    unit: str = "row"  # what `rows` counts
    roles: dict[str, str] = {}  # by column
    columns_left_out: list[str] = []
    rows_left_out: dict[str, int] = {}  # by reason
    join: str = ""  # how outputs were matched with examples
    notes: list[str] = []

    def leave_out(self, rows: int, reason: str) -> None:
        if rows:
            self.rows_left_out[reason] = self.rows_left_out.get(reason, 0) + rows

    def how(self) -> str:
        """Everything but the file's name and its count of rows."""
        layout = [
            self.format,
            self.encoding and f"in {self.encoding}",
            "" if self.sheet in ("", "*") else f"from '{self.sheet}'",
            "no header" if self.header_row == 0 else "",
            f"header in row {self.header_row}" if self.header_row else "",
        ]
        left_out = [f"{counted(rows, 'row')} ({why})" for why, rows in self.rows_left_out.items()]
        if self.columns_left_out:
            left_out.insert(0, some(self.columns_left_out, 8))
        sentences = [
            ", ".join(filter(None, layout)),
            self.roles and f"Columns: {self._roles()}",
            left_out and f"Left out: {'; '.join(left_out)}",
            self.join and f"Joined {self.join}",
        ]
        return " ".join([*(f"{sentence}." for sentence in sentences if sentence), *self.notes])

    def _roles(self) -> str:
        columns: dict[str, list[str]] = {}
        for column, role in self.roles.items():
            columns.setdefault(role, []).append(column)
        return "; ".join(
            role if names == [role] else f"{some(names, 8)} as {role}"
            for role, names in columns.items()
        )


def describe(readings: Iterable[Reading]) -> list[str]:
    """A line for each group of files that were read alike."""
    groups: dict[str, list[Reading]] = {}
    for reading in readings:
        groups.setdefault(reading.how(), []).append(reading)
    return [
        f"{some([one.file for one in group], 2, quote='')} "
        f"({counted(sum(one.rows for one in group), group[0].unit)}"
        f"{' used' * bool(group[0].rows_left_out)}): {how}"
        for how, group in groups.items()
    ]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: Sequence[str], most: int = 5, quote: str = "'") -> str:
    """The first few names, and how many more there are."""
    shown = (name if len(name) <= 200 else f"{name[:80]}…" for name in names[:most])
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f"{quote}{name}{quote}" for name in shown) + more
