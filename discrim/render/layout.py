"""Fit a grid to the width of a page: wrap its labels, then split it into blocks of columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from discrim.render import numbers
from discrim.render.strings import Measure, wrap
from discrim.render.table import Column, Grid

GUTTER = 2


@dataclass(frozen=True)
class Block:
    """Columns that fit side by side, the row labels first, and the width of each."""

    columns: list[Column]
    widths: list[float]

    def headings(self, measure: Measure) -> list[tuple[str, ...]]:
        """Wrap the headings into lines that end level with one another."""
        stacks = [
            wrap(column.heading, room, measure)[::-1]
            for column, room in zip(self.columns, self.widths, strict=True)
        ]
        return [line for line in zip_longest(*stacks, fillvalue="") if any(line)][::-1]

    def rows(self, measure: Measure) -> list[tuple[str, ...]]:
        """Wrap the rows into lines, with the numbers on each row's first."""
        stacks = [
            [[cell] if column.numeric else wrap(cell, room, measure) for cell in column.aligned()]
            for column, room in zip(self.columns, self.widths, strict=True)
        ]
        rows = zip(*stacks, strict=True)
        return [line for row in rows for line in zip_longest(*row, fillvalue="")]


def span(widths: Sequence[float]) -> float:
    """Measure columns set side by side."""
    return sum(widths) + GUTTER * (len(widths) - 1)


def blocks(grid: Grid, room: int, measure: Measure) -> list[Block]:
    """Lay a grid out in as few blocks as fit, wrapping no more than it must."""
    columns, n = grid.stubs + grid.columns, len(grid.stubs)
    cells = [max(map(measure, _widest(column)), default=0) for column in columns]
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
    runs = _runs(widths, n, free)
    # Narrow the blocks while that adds none, so that the last is not a lone column.
    while len(runs) > 1 and free > 0 and len(even := _runs(widths, n, free - 1)) == len(runs):
        runs, free = even, free - 1
    return [
        Block(grid.stubs + [columns[i] for i in run], widths[:n] + [widths[i] for i in run])
        for run in runs
    ]


def _widest(column: Column) -> list[str]:
    """Give the cells as wide as they print: numbers share one tail, and a minus is like a plus."""
    if not column.numeric:
        return column.cells
    return [(numbers.split(cell)[0] + column.tail).replace("-", "+") for cell in column.cells]


def _runs(widths: Sequence[float], start: int, free: float) -> list[list[int]]:
    """Group the positions from `start` on into runs that each take at most `free`."""
    runs: list[list[int]] = [[]]
    used = 0.0
    for i in range(start, len(widths)):
        if runs[-1] and used + GUTTER + widths[i] > free:
            runs.append([])
            used = 0
        runs[-1].append(i)
        used += GUTTER + widths[i]
    return runs


def spanned(block: Block, grid: Grid, room: int, measure: Measure) -> tuple[float, list[str]]:
    """Give the width under a block's spanner, and the spanner's lines."""
    n = len(grid.stubs)
    lines = wrap(grid.spanner, room - span(block.widths[:n]) - GUTTER, measure)
    return max(span(block.widths[n:]), *map(measure, lines)), lines
