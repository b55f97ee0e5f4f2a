"""Finding columns in a caller's frame, and copying numbers out of it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from discrim.core.arrays import Array, blocks, column_squares
from discrim.errors import DiscrimError, listing, show
from discrim.limits import LARGEST_VALUE

# Only so many names are searched for one like a misspelt name, since difflib is slow.
MOST_NAMES_COMPARED = 20_000


def has_names(data: Any) -> bool:
    """Tell whether a table names its columns, so that they must not be matched by position."""
    if isinstance(data, np.ndarray):
        return data.dtype.names is not None
    is_records = isinstance(data, list) and bool(data) and isinstance(data[0], Mapping)
    return is_records or isinstance(data, Mapping) or hasattr(type(data), "columns")


def as_frame(data: Any, what: str = "data") -> pd.DataFrame:
    """Accept a DataFrame, a mapping of columns, a list of records or a structured array."""
    if isinstance(data, pd.DataFrame):
        return data
    is_records = isinstance(data, list) and all(isinstance(row, Mapping) for row in data)
    is_structured = isinstance(data, np.ndarray) and has_names(data)
    if not (isinstance(data, Mapping) or is_records or is_structured):
        kind = f"{type(data).__module__.partition('.')[0]}.{type(data).__name__}"
        raise DiscrimError(
            f"{what} must be a pandas DataFrame with named columns, not "
            f"{kind.removeprefix('builtins.')}. Read or convert it with pandas first."
        )
    try:
        return pd.DataFrame(dict(data) if isinstance(data, Mapping) else data)
    except (ValueError, TypeError, OverflowError) as error:
        raise DiscrimError(
            f"{what} cannot be made into a DataFrame: {error}. Give each column a list with one "
            "value for each row."
        ) from None


def as_matrix(values: Any, what: str) -> pd.DataFrame:
    """Accept an array of cases × variables, or one variable, with columns named x1, x2, …."""
    if hasattr(values, "toarray"):
        raise DiscrimError(f"{what} is a sparse matrix. Pass {what}.toarray() instead.")
    if isinstance(values, list | tuple):
        # pandas would pad the short rows with missing values.
        lengths = [len(row) if isinstance(row, list | tuple) else np.size(row) for row in values]
        if uneven := [at for at, length in enumerate(lengths) if length != lengths[0]]:
            raise DiscrimError(
                f"Row {uneven[0]} of {what} has {lengths[uneven[0]]} values, and row 0 has "
                f"{lengths[0]}. Give every row a value for each variable."
            )
    try:
        frame = pd.DataFrame(values, copy=False)
    except (ValueError, TypeError, OverflowError) as error:
        raise DiscrimError(f"{what} must be a table of cases by variables: {error}.") from None
    frame.columns = [f"x{number + 1}" for number in range(frame.shape[1])]
    return frame


def as_vector(values: Any, what: str, index: pd.Index) -> pd.Series:
    """Accept one value for each row of a frame with this index."""
    if isinstance(values, pd.DataFrame | np.ndarray) and values.shape[1:] == (1,):
        values = values.iloc[:, 0] if isinstance(values, pd.DataFrame) else values[:, 0]
    if not pd.api.types.is_list_like(values, allow_sets=False) or getattr(values, "ndim", 1) != 1:
        raise DiscrimError(f"{what} must be one-dimensional, with a value for each row.")
    series = values if isinstance(values, pd.Series) else pd.Series(values)
    if len(series) != len(index):
        raise DiscrimError(
            f"{what} has {len(series):,} values but the data have {len(index):,} rows. "
            "Give one value for each row."
        )
    if isinstance(values, pd.Series | Mapping) and not series.index.equals(index):
        raise DiscrimError(
            f"{what} and the data have different indexes, so their rows may not correspond. "
            f"Align them first, or pass {what}.to_numpy() to match by position."
        )
    return series


class Columns:
    """A frame's columns by name, where a name is the label as text without outer spaces."""

    def __init__(self, frame: pd.DataFrame) -> None:
        if frame.columns.nlevels > 1:
            raise DiscrimError("The data have several header rows. Give each column one name.")
        self.frame = frame
        self.names: list[str] = [str(label).strip() for label in frame.columns.tolist()]
        self.positions = dict(zip(self.names, range(len(self.names)), strict=True))

    @cached_property
    def is_numeric(self) -> list[bool]:
        """For each column, whether its type alone makes it numbers."""
        return [dtype.kind in "fiub" for dtype in self.frame.dtypes.tolist()]

    def find(self, names: Iterable[str]) -> list[int]:
        """Give the positions of columns that must each be there exactly once."""
        try:
            found = [self.positions[name] for name in names]
        except KeyError as error:
            raise self.unknown(error.args[0]) from None
        if len(self.positions) < len(self.names):
            repeated = {name for at, name in enumerate(self.names) if self.positions[name] != at}
            if clashes := [self.names[at] for at in found if self.names[at] in repeated]:
                raise DiscrimError(f"Two columns are named {listing(clashes)}. Rename or drop one.")
        return found

    def series(self, name: str) -> pd.Series:
        """Give one column."""
        (at,) = self.find([name])
        label = self.frame.columns[at]
        return self.frame[label] if isinstance(label, str) else self.frame.iloc[:, at]

    def unknown(self, name: str) -> DiscrimError:
        """Explain that there is no such column, with the likeliest cause."""
        folded = {known.casefold(): known for known in self.names[:MOST_NAMES_COMPARED]}
        nearest = get_close_matches(name.casefold(), folded, n=1)
        joined = [each for each in self.names if name in re.split(r"""["' ]*[;,|\t]["' ]*""", each)]
        if joined:
            header = show(joined[0])
            advice = f"The names are run together in {header}: read the file with its sep=."
        elif len(self.names) == 1 or any(each.startswith("Unnamed: ") for each in self.names[1:]):
            advice = (
                f"The columns are {listing(self.names)}. If the file has a title above its "
                "header, read it with skiprows=; if it is not separated by commas, with sep=; "
                "if the table is on another sheet, with sheet_name=."
            )
        elif nearest:
            advice = f"Did you mean {show(folded[nearest[0]])}?"
        else:
            advice = f"The columns are {listing(self.names, 12) or 'none'}. Add it, or rename one."
        return DiscrimError(f"The data have no column {show(name)}. {advice}")

    def copy_numbers(self, positions: Sequence[int], into: Array) -> None:
        """Copy numeric columns into the rows of an array, a tile at a time."""
        n_rows, wanted = len(self.frame), np.asarray(positions, np.intp)
        if self.frame.size <= 2**15 and all(self.is_numeric):
            # In a small frame, choosing columns costs pandas more than converting them all.
            values = self.frame.to_numpy(dtype=float, na_value=np.nan).T
            values.take(wanted, axis=0, out=into[: len(wanted)], mode="clip")
            return
        for part in blocks(len(wanted), n_rows, least=256, cells=2**20):
            first, last = wanted[part][[0, -1]]
            is_run = n_rows * (last - first) > 2**15 and (np.diff(wanted[part]) == 1).all()
            for rows in blocks(n_rows, part.stop - part.start, least=2**14, cells=2**20):
                tile = self.frame if rows == slice(0, n_rows) else self.frame.iloc[rows]
                tile = tile.iloc[:, first : last + 1] if is_run else tile.take(wanted[part], axis=1)
                into[part, rows] = tile.to_numpy(dtype=float, na_value=np.nan).T


def find_gaps(numbers: Array, names: Sequence[str], index: pd.Index) -> dict[str, Array]:
    """Mark missing values, for the variables that have any; refuse infinite or absurd ones."""
    with np.errstate(over="ignore", invalid="ignore"):
        squares = column_squares(numbers.T)
    gaps = {}
    for at in np.flatnonzero(~(squares < LARGEST_VALUE**2)).tolist():
        values = numbers[at]
        if (huge := np.abs(values) > LARGEST_VALUE).any():
            raise DiscrimError(
                f"{show(names[at])} is {values[huge][0]} in row {show(index[huge.argmax()])}. "
                f"Values must be finite and at most {LARGEST_VALUE:g} in size: "
                "correct it or make it missing."
            )
        if (gap := np.isnan(values)).any():
            gaps[names[at]] = gap
    return gaps
