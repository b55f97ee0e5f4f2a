"""Make any label safe to print, measure it, and wrap it."""

import re
import unicodedata
from collections.abc import Callable

Measure = Callable[[str], float]

_JOINERS = "\u200c\u200d"  # Invisible, but part of the spelling of Persian words and of emoji.


def printable(value: object) -> str:
    """Write a value on one line, with control characters spelt as Python spells them."""
    text = str(value)
    if text.isprintable():
        return text
    return "".join(
        c if c.isprintable() or c in _JOINERS or unicodedata.category(c) == "Zs" else ascii(c)[1:-1]
        for c in text
    )


def width(text: str) -> int:
    """Count terminal columns: two for an East Asian character, none for a combining mark."""
    if text.isascii():
        return len(text)
    visible = (c for c in text if unicodedata.category(c) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in visible)


def wrap(text: str, room: float, measure: Measure = width) -> list[str]:
    """Break text into lines: at spaces, or inside a word that is longer than a line."""
    if measure(text) <= room:
        return [text]
    lines, used = [""], 0.0
    for word in re.findall(r"[^ ]+| ", text):
        for piece in [word] if measure(word) <= room else _pieces(word, room, measure):
            if used + measure(piece) > room and lines[-1]:
                if piece == " ":
                    used = room
                    continue
                lines.append("")
                used = 0
            lines[-1] += piece
            used += measure(piece)
    return [line.rstrip(" ") for line in lines]


def _pieces(word: str, room: float, measure: Measure) -> list[str]:
    """Cut a long name at its own joints, and a part that is still too long into letters."""
    parts = re.split(r"(?<=[_.:/-])|(?=\[)", word)
    return [piece for part in parts for piece in ([part] if measure(part) <= room else part)]
