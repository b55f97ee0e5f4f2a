"""A report: summaries and figures under headings, and how its symbols are set in type."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from discrim.render.strings import printable
from discrim.render.summary import Summary

if TYPE_CHECKING:
    import matplotlib.figure

_LETTERS = r"[Cc]hi2|kappa|R2|SD|df[12]?|[FIMNQnprtz]"
# In a sentence a letter is a symbol only before a relation, or after the name of its author.
_IN_PROSE = (
    rf"(?<![\w'’])(?P<symbol>{_LETTERS})"
    r"(?:(?P<relation>(?:\([\d., ]+\))? [=<>] )|(?<=Box's M)\b|(?<=Huberty's I)\b|(?<=p)(?=-value))"
)
_IN_HEADING = re.compile(rf"(?<![\w'’])(?P<symbol>{_LETTERS})\b(?P<relation>)")


class Run(NamedTuple):
    """Some text, all in one face."""

    text: str
    italic: bool = False


_SPELT = {
    "chi2": [Run("χ²")],
    "Chi2": [Run("χ²")],
    "kappa": [Run("κ")],
    "R2": [Run("R", True), Run("²")],
}


@dataclass(frozen=True)
class Figure:
    """A matplotlib figure and its caption, which is also its alternative text."""

    caption: str
    figure: "matplotlib.figure.Figure"

    def png(self, dpi: int) -> bytes:
        """Draw it as a PNG, whose size does not grow with the number of cases."""
        file = io.BytesIO()
        self.figure.savefig(file, format="png", dpi=dpi, metadata={"Software": None})
        return file.getvalue()


class Chapter(NamedTuple):
    """A summary, whose title is the heading, and the figures that follow it."""

    summary: Summary
    figures: Sequence[Figure] = ()


@dataclass(frozen=True)
class Report:
    """Chapters, through which tables and figures are numbered. `verbatim` is the user's text."""

    title: str
    chapters: Sequence[Chapter]
    verbatim: Sequence[str] = ()

    def prose(self, text: str) -> list[Run]:
        """Set the statistical symbols of a sentence, and keep each on a line with its value."""
        return _runs(self._in_prose, text)

    @staticmethod
    def heading(text: str, has_symbols: bool) -> list[Run]:
        """Set the symbols of a column's heading, if it is not the user's text."""
        return _runs(_IN_HEADING, text) if has_symbols else [Run(text)]

    @cached_property
    def _in_prose(self) -> re.Pattern[str]:
        # Text that looks like a statistic is matched whole and first, and so stays as it is.
        texts = sorted(map(printable, self.verbatim), key=len, reverse=True)
        lookalikes = [re.escape(text) for text in texts if re.search(_IN_PROSE, text)]
        return re.compile("|".join([*lookalikes, _IN_PROSE]))


def _runs(pattern: re.Pattern[str], text: str) -> list[Run]:
    runs, start = [], 0
    for found in pattern.finditer(text):
        if symbol := found["symbol"]:
            relation = (found["relation"] or "").replace(" ", "\N{NO-BREAK SPACE}")
            spelt = _SPELT.get(symbol, [Run(symbol, True)])
            runs += [Run(text[start : found.start()]), *spelt, Run(relation)]
            start = found.end()
    return [run for run in [*runs, Run(text[start:])] if run.text]
