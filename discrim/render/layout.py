"""Fit a grid to the width of a page: wrap its labels, then split it into blocks of columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, zip_longest
from math import ceil

from discrim.render.strings import Measure, wrap
from discrim.render.table import Column, Grid

GUTTER = 2


@dataclass(frozen=True)
class Block:
    """Columns that fit side by side, the row labels first, with their text wrapped into lines."""

    columns: list[Column]
    widths: list[float]
    measure: Measure

    def spanners(self) -> list[tuple[str, int, int]]:
        """Give each spanner with its range of columns, blank ones too; none if all are blank."""
        runs = _under_spanners(self.columns)
        spanners = [(self.columns[run[0]].spanner, run[0], run[-1] + 1) for run in runs]
        return spanners if any(text for text, _, _ in spanners) else []

    def spanner_lines(self) -> list[tuple[str, ...]]:
        """Give the spanners as lines that end level with one another."""
        return self._level((text, span(self.widths[a:b])) for text, a, b in self.spanners())

    def headings(self) -> list[tuple[str, ...]]:
        """Give the headings likewise."""
        return self._level(zip((c.heading for c in self.columns), self.widths, strict=True))

    def rows(self) -> list[tuple[str, ...]]:
        """Give the rows as lines, with the numbers on each row's first."""
        stacks = [
            [[cell] if c.numeric else wrap(cell, room, self.measure) for cell in c.aligned()]
            for c, room in zip(self.columns, self.widths, strict=True)
        ]
        rows = zip(*stacks, strict=True)
        return [line for row in rows for line in zip_longest(*row, fillvalue="")]

    def _level(self, texts: Iterable[tuple[str, float]]) -> list[tuple[str, ...]]:
        stacks = [wrap(text, room, self.measure)[::-1] for text, room in texts]
        return [line for line in zip_longest(*stacks, fillvalue="") if any(line)][::-1]


def span(widths: Sequence[float]) -> float:
    """Measure columns set side by side."""
    return sum(widths) + GUTTER * (len(widths) - 1)


def blocks(grid: Grid, room: int, measure: Measure) -> list[Block]:
    """Lay a grid out in as few blocks as fit, wrapping no more than it must."""
    columns, n = grid.stubs + grid.columns, len(grid.stubs)
    cells = [max(map(measure, column.aligned("0")), default=0) for column in columns]
    spanned = [[n + i for i in run] for run in _under_spanners(grid.columns)]

    def longest_word(text: str) -> float:
        return max(map(measure, text.split(" ")))

    # Nothing wraps; then headings do; then long text does too.
    for needs, cap in [(measure, room), *((longest_word, room * k // 5) for k in (4, 3, 2))]:
        caps = [max(cap // n, 2)] * n + [cap] * len(grid.columns)
        widths = [
            max(cell if column.numeric else min(cell, most), min(needs(column.heading), most))
            for column, cell, most in zip(columns, cells, caps, strict=True)
        ]
        for run in spanned:
            lack = min(needs(columns[run[0]].spanner), cap) - span([widths[i] for i in run])
            for i in run:
                widths[i] += max(ceil(lack / len(run)), 0)
        if span(widths) <= room:
            break

    free, units = room - span(widths[:n]), []
    for run in spanned:  # Columns under one spanner stay together if they can.
        fits = columns[run[0]].spanner and GUTTER + span([widths[i] for i in run]) <= free
        units += [run] if fits else [[i] for i in run]
    runs = _packed(units, widths, free)
    # Narrow the blocks while that adds none, so that the last is not a lone column.
    while len(runs) > 1 and free > 0 and len(even := _packed(units, widths, free - 1)) == len(runs):
        runs, free = even, free - 1
    shown = [[*range(n), *run] for run in runs]
    return [Block([columns[i] for i in s], [widths[i] for i in s], measure) for s in shown]


def _under_spanners(columns: Sequence[Column]) -> list[list[int]]:
    return [list(run) for _, run in groupby(range(len(columns)), lambda i: columns[i].spanner)]


def _packed(units: list[list[int]], widths: Sequence[float], free: float) -> list[list[int]]:
    """Join units of neighbouring columns into runs that each take at most `free`."""
    runs: list[list[int]] = [[]]
    for unit in units:
        if runs[-1] and GUTTER + span(widths[runs[-1][0] : unit[-1] + 1]) > free:
            runs.append([])
        runs[-1] += unit
    return runs
