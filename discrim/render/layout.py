"""Fit a grid to the width of a page: wrap its labels, then split it into blocks of columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from discrim.render.strings import Measure, wrap
from discrim.render.table import Column, Grid

GUTTER = 2


@dataclass(frozen=True)
class Block:
    """Columns that fit side by side, the row labels first, with their text wrapped into lines."""

    columns: list[Column]
    widths: list[float]
    spanner: list[str]
    measure: Measure

    def headings(self) -> list[tuple[str, ...]]:
        """Give the headings as lines that end level with one another."""
        pairs = zip(self.columns, self.widths, strict=True)
        stacks = [wrap(column.heading, room, self.measure)[::-1] for column, room in pairs]
        return [line for line in zip_longest(*stacks, fillvalue="") if any(line)][::-1]

    def rows(self) -> list[tuple[str, ...]]:
        """Give the rows as lines, with the numbers on each row's first."""
        stacks = [
            [[cell] if c.numeric else wrap(cell, room, self.measure) for cell in c.aligned()]
            for c, room in zip(self.columns, self.widths, strict=True)
        ]
        rows = zip(*stacks, strict=True)
        return [line for row in rows for line in zip_longest(*row, fillvalue="")]


def span(widths: Sequence[float]) -> float:
    """Measure columns set side by side."""
    return sum(widths) + GUTTER * (len(widths) - 1)


def blocks(grid: Grid, room: int, measure: Measure) -> list[Block]:
    """Lay a grid out in as few blocks as fit, wrapping no more than it must."""
    columns, n = grid.stubs + grid.columns, len(grid.stubs)
    cells = [max(map(measure, column.aligned("0")), default=0) for column in columns]
    headings = [measure(column.heading) for column in columns]
    words = [max(map(measure, column.heading.split(" "))) for column in columns]

    # Nothing wraps; then headings do; then long text does too.
    for wanted, cap in [(headings, room), *((words, room * fifths // 5) for fifths in (4, 3, 2))]:
        caps = [max(cap // n, 2)] * n + [cap] * len(grid.columns)
        widths = [
            max(cell if column.numeric else min(cell, most), min(heading, most))
            for column, cell, heading, most in zip(columns, cells, wanted, caps, strict=True)
        ]
        if span(widths) <= room:
            break

    free = room - span(widths[:n])
    spanner = wrap(grid.spanner, free - GUTTER, measure) if grid.spanner else []
    runs = _runs(widths, n, free)
    # Narrow the blocks while that adds none, so that the last is not a lone column.
    while len(runs) > 1 and free > 0 and len(even := _runs(widths, n, free - 1)) == len(runs):
        runs, free = even, free - 1
    shown = [[*range(n), *run] for run in runs]
    return [Block([columns[i] for i in s], [widths[i] for i in s], spanner, measure) for s in shown]


def _runs(widths: Sequence[float], start: int, free: float) -> list[list[int]]:
    """Group the positions from `start` on into runs that each take at most `free`."""
    runs: list[list[int]] = [[]]
    for i in range(start, len(widths)):
        if runs[-1] and GUTTER + span(widths[runs[-1][0] : i + 1]) > free:
            runs.append([])
        runs[-1].append(i)
    return runs
