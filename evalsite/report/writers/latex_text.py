"""Any text as LaTeX that compiles with no package, under pdfLaTeX too."""

import re
import unicodedata
from itertools import groupby

from anyascii import anyascii

from evalsite.report.tables import visible

FOREIGN = r"\evalsitetext"
FOREIGN_DEFINITION = (
    "% pdfLaTeX can't set every script, so it gets the second, romanised spelling.\n"
    rf"\providecommand{{{FOREIGN}}}[2]{{\ifdefined\Umathchar#1\else#2\fi}}"
)

GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi"
LATER_GREEK = "pi rho varsigma sigma tau upsilon phi chi psi omega"
MATH = {
    **{chr(ord("α") + i): name for i, name in enumerate(GREEK.split())},
    **{chr(ord("π") + i): name for i, name in enumerate(LATER_GREEK.split())},
    **{"↑": "uparrow", "↓": "downarrow", "→": "rightarrow", "†": "dagger", "×": "times"},
    **{
        "±": "pm",
        "≤": "leq",
        "≥": "geq",
        "Δ": "Delta",
        "△": "bigtriangleup",
        "▽": "bigtriangledown",
    },
}
COMMANDS = {
    **{"\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "|": "textbar"},
    **{"<": "textless", ">": "textgreater", "`": "textasciigrave", "–": "textendash"},
    **{"ß": "ss", "ø": "o", "Ø": "O", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE"},
    **{"ł": "l", "Ł": "L", "ı": "i"},
}
SPELLINGS = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"$\\{name}$" for character, name in MATH.items()},
    **{character: f"\\{name}{{}}" for character, name in COMMANDS.items()},
    **{'"': r"\texttt{\char34}", "−": "$-$", "\xa0": "~"},
}
ACCENTS = {
    **{"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0304": "=", "\u0306": "u"},
    **{"\u0307": ".", "\u0308": '"', "\u030a": "r", "\u030b": "H", "\u030c": "v", "\u0327": "c"},
}
LIGATURE = re.compile(r"([-',])(?=\1)")


def escape(text: str) -> str:
    pieces = []
    characters = unicodedata.normalize("NFC", visible(text))
    for known, run in groupby(characters, lambda character: bool(_spell(character))):
        part = "".join(run)
        if known:
            pieces.append(LIGATURE.sub(r"\1{}", "".join(map(_spell, part))))
        else:
            pieces.append(f"{FOREIGN}{{{part}}}{{{escape(anyascii(part)) or '?'}}}")
    return "".join(pieces)


def _spell(character: str) -> str:
    """Empty where LaTeX's default fonts lack the character."""
    if character in SPELLINGS or character.isascii():
        return SPELLINGS.get(character, character)
    parts = unicodedata.normalize("NFD", character)
    letter, accent = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and accent in ACCENTS:
        return f"\\{ACCENTS[accent]}{{{letter}}}"
    return ""
