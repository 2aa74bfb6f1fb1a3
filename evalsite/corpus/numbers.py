"""How people and programs write a number in a cell, or say that there is none."""

import re
import unicodedata

MISSING = frozenset(["", "-", "–", ".", "na", "n/a", "#n/a", "<na>", "\\n", "nan", "none", "null"])
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")  # The comma may mark decimals too.


def plain_text(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", cell).lower().replace("−", "-").split())
