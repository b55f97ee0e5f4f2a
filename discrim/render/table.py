"""A titled DataFrame, and the grid of written cells that every format draws."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from discrim.render import numbers
from discrim.render.strings import printable

GAP = "..."
_COPY_ON_WRITE = not pd.__version__.startswith("2.")
_NUMERIC = {"integer", "floating", "mixed-integer-float"}


@dataclass(frozen=True, eq=False)
class Table:
    """A DataFrame with a title, and how to write its numbers.

    Parameters
    ----------
    title : str
        Printed above the table, and its key in `Summary.tables`.
    frame : DataFrame
        Its index is shown, and so is the name of its columns.
    formats : str or mapping
        One kind for all columns, or a mapping from column label to kind: ``"number"`` (the
        default), ``"count"``, ``"average"``, ``"rate"``, ``"pvalue"`` or ``"text"``.
        Columns of text and of integers are recognised on their own.
    note : str
        A sentence or two under the table.
    decimals : sequence of int
        For rows that differ in scale, such as coefficients: each row's last decimal place.
    """

    title: str
    frame: pd.DataFrame = field(repr=False)
    formats: str | Mapping[Hashable, str] = "number"
    note: str = ""
    decimals: Sequence[int] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "frame", self.frame.copy(deep=not _COPY_ON_WRITE))


class Limits(NamedTuple):
    """The most rows and columns shown in full. A larger table keeps a sixth of this at each end."""

    rows: int
    columns: int


SCREEN = Limits(rows=60, columns=36)
MANUSCRIPT = Limits(rows=300, columns=60)


@dataclass(frozen=True)
class Column:
    """A heading and its written cells."""

    heading: str
    cells: list[str]
    numeric: bool = False

    @cached_property
    def tail(self) -> str:
        """The longest part of any number from its decimal point on."""
        return max((numbers.split(cell)[1] for cell in self.cells), key=len, default="")

    def aligned(self, space: str = " ") -> list[str]:
        """Pad numbers on the right, so that their points line up when set flush right."""
        if not self.numeric:
            return self.cells
        return [
            cell + space * (len(self.tail) - len(numbers.split(cell)[1])) if cell else ""
            for cell in self.cells
        ]


@dataclass(frozen=True)
class Grid:
    """A table as printable strings. `stubs` label the rows, and `spanner` the other columns."""

    title: str
    stubs: list[Column]
    columns: list[Column]
    spanner: str = ""
    note: str = ""


@dataclass(frozen=True)
class Content:
    """A summary as printable strings: all that a format needs."""

    title: str
    facts: list[tuple[str, str]]
    blocks: list[Grid | str]
    notes: list[str]


def grid(table: Table, limits: Limits) -> Grid:
    """Shorten a table, and only then write its cells."""
    frame, notes = table.frame, [printable(table.note)]
    # How many rows and columns to keep at each end; 0 if all are shown.
    rows, columns = (
        most // 6 if size > most else 0 for size, most in zip(frame.shape, limits, strict=True)
    )
    hidden = []
    for axis, (end, noun) in enumerate([(rows, "rows"), (columns, "columns")]):
        if end:
            size = frame.shape[axis]
            frame = frame.take([*range(end), *range(size - end, size)], axis=axis)
            hidden.append(f"{size - 2 * end:,} of {size:,} {noun}")
    if rows:
        table = replace(table, decimals=[*table.decimals[:rows], *table.decimals[-rows:]])
    if hidden:
        notes.append(f"{' and '.join(hidden)} are hidden; .tables has them all.")
    if not len(frame):
        notes.insert(0, "No rows.")

    stubs = [
        Column(_label(name), [_label(x) for x in frame.index.get_level_values(level)])
        for level, name in enumerate(frame.index.names)
    ]
    body = [_column(label, values, table) for label, values in frame.items()]
    if columns:
        body.insert(columns, Column(GAP, [GAP] * len(frame), numeric=True))
    if rows:
        for column in stubs + body:
            column.cells.insert(rows, GAP)
    spanner = _heading(tuple(frame.columns.names)) if body else ""
    return Grid(printable(table.title), stubs, body, spanner, " ".join(filter(None, notes)))


def _label(value: object) -> str:
    return "" if pd.isna(value) is True else printable(value)


def _heading(label: Hashable) -> str:
    levels = label if isinstance(label, tuple) else (label,)
    return ", ".join(filter(None, map(_label, levels)))


def _column(label: Hashable, series: pd.Series, table: Table) -> Column:
    formats = table.formats
    kind = formats if isinstance(formats, str) else formats.get(label, "number")
    holds = pd.api.types.infer_dtype(series)
    if kind == "text" or holds not in _NUMERIC:
        return Column(_heading(label), [_label(x) for x in series.tolist()])
    values = [float("nan") if x is None or x is pd.NA else x for x in series.tolist()]
    if table.decimals:
        cells = list(map(numbers.fixed, values, table.decimals))
    else:
        cells = numbers.write(values, "count" if holds == "integer" else kind)
    return Column(_heading(label), cells, numeric=True)
