"""A frame's columns as clean numbers and categories."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from discrim.core.arrays import Array
from discrim.data.categories import Categories, how_to_leave_out, quoted, read_categories
from discrim.data.frames import Columns, find_gaps
from discrim.errors import DiscrimError, show

_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_ROUGH_NUMBER = re.compile(
    r"[-+−–<>≤≥~(='\s]*+(?:[A-Z]{0,2}[$€£¥₹]|USD|EUR|GBP|CHF)?\s*+[-−]?[.,]?\d[\d.,'’\s]*+"
    r"(?:[eE][-+]?\d+)?[-%$€£)*\s]*"
)
_WITH_UNIT = re.compile(r"[-+−]?\d+([.,]\d+)?\s*([^\W\d_]|°)[^\d\s]{0,7}")
_DATE = re.compile(
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9}\.? \d\d?, \d{4}"
    r"|\d\d?:\d\d(?::\d\d(?:\.\d+)?)?)(?:[ T].*)?"
)
_BAND = re.compile(r"(?:[<>]=?|[≤≥])\s*\d+|\d+\s*(?:\+|(?:-|–|to)\s*\d+|(?:or|and) \w+)")
_MOST_BANDS = 12
_MEANS_MISSING = re.compile(r"[-–—.?*]+|n\.?/?[ad]\.?|nan|null|none|missing|#.*", re.IGNORECASE)
_NUMERIC_OBJECTS = ("floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty")


@dataclass
class CleanColumns:
    """The columns that a formula reads, copied out of the caller's frame.

    Attributes
    ----------
    numbers : (k, n) array
    places : dict
        Each numeric column's row in `numbers`.
    categories : dict
    gaps : dict
        Where values are missing, for the columns that miss any.
    """

    index: pd.Index
    numbers: Array
    places: dict[str, int]
    categories: dict[str, Categories]
    gaps: dict[str, Array]

    def incomplete(self) -> Array:
        """Count the missing values in each row."""
        counts = np.zeros(len(self.index), np.int32)
        for gap in self.gaps.values():
            counts += gap
        return counts

    def empty_columns(self, rows: Array) -> tuple[str, ...]:
        """Name the columns that have no value in any of the marked rows."""
        return tuple(name for name, gap in self.gaps.items() if gap[rows].all())

    def forget(self, names: Collection[str]) -> None:
        """Leave these columns out."""
        for name in names:
            for columns in (self.gaps, self.places, self.categories):
                columns.pop(name, None)

    def categorize(self, name: str) -> None:
        """Treat a numeric column's values as levels."""
        self.categories[name] = read_categories(self.series(name), name).plain(declared=True)
        del self.places[name]

    def keep(self, rows: Array) -> None:
        """Keep the marked rows, in place, because a second copy may not fit in memory."""
        kept = np.flatnonzero(rows)
        for values in self.numbers:
            values[: len(kept)] = values[kept]
        self.index, self.numbers = self.index[kept], self.numbers[:, : len(kept)]
        self.gaps = {name: gap[kept] for name, gap in self.gaps.items()}
        self.categories = {
            name: Categories(own.codes[kept], own.levels, own.declared)
            for name, own in self.categories.items()
        }

    def series(self, name: str) -> pd.Series:
        """Give a column, for a formula to compute with."""
        if name in self.categories:
            return self.categories[name].series()
        return pd.Series(self.numbers[self.places[name]], copy=True)


def clean_columns(
    columns: Columns,
    names: Sequence[str],
    *,
    levels: Collection[str] | None = None,
    as_categories: Collection[str] = (),
) -> CleanColumns:
    """Read columns for training or, given the names of those that have `levels`, for new data.

    Columns in `as_categories` are those that the formula wraps in ``C()``.
    """
    positions, is_numeric = columns.find(names), columns.is_numeric
    plain: dict[str, int] = {}
    converted: dict[str, Array] = {}
    categories: dict[str, Categories] = {}
    for name, position in zip(names, positions, strict=True):
        if levels and name in levels:
            categories[name] = read_categories(columns.series(name), name)
        elif is_numeric[position]:
            plain[name] = position
        else:
            column = _interpret(
                columns.series(name), name, name in as_categories, levels is not None
            )
            if isinstance(column, Categories):
                categories[name] = column
            else:
                converted[name] = column

    numeric, index = [*plain, *converted], columns.frame.index
    numbers = np.empty((len(numeric), len(index)))
    columns.copy_numbers(list(plain.values()), numbers)
    for place, values in enumerate(converted.values(), len(plain)):
        numbers[place] = values
    gaps = find_gaps(numbers, numeric, index)
    gaps |= {name: gap for name, own in categories.items() if (gap := own.codes < 0).any()}
    places = dict(zip(numeric, range(len(numeric)), strict=True))
    return CleanColumns(index, numbers, places, categories, gaps)


def _interpret(
    values: pd.Series, name: str, wrapped: bool, must_be_numbers: bool
) -> Array | Categories:
    """Decide whether a column that is not of a numeric type holds numbers or categories."""
    kind = pd.api.types.infer_dtype(values) if values.dtype.kind in "Oc" else str(values.dtype)
    if kind in _NUMERIC_OBJECTS:
        cells = values.to_numpy(dtype=object)
        return _floats(np.where(pd.isna(cells), np.nan, cells), name)
    categories = read_categories(values, name)
    levels = categories.levels
    if (wrapped or categories.declared) and not must_be_numbers:
        return categories.plain(declared=True)
    offending = [level for level in levels if not _is_number(level)]
    if not offending:
        return _floats([*levels, np.nan], name)[categories.codes]

    leave_out = how_to_leave_out(name)
    some = levels[:: len(levels) // 1000 + 1]  # a thousand show what kind of column it is
    informative = [level for level in some if not _MEANS_MISSING.fullmatch(str(level))]
    dates = [level for level in informative if _is_date(level)]
    if 2 * len(dates) > len(informative) and not must_be_numbers:
        raise DiscrimError(
            f"{show(name)} holds dates or times, such as {show(dates[0])}, and looks like an "
            f"identifier. Turn it into a number, such as the year; write "
            f"C({quoted(name)}) if its values are levels; or {leave_out}."
        )
    if must_be_numbers or (_look_like_numbers(informative) and not _are_bands(categories)):
        row = values.index[np.argmax(categories.codes == levels.index(offending[0]))]
        otherwise = f" If it holds categories, write C({quoted(name)}); or {leave_out}."
        raise DiscrimError(
            f"{show(name)} should hold numbers, but has {show(offending[0])} in row {show(row)}. "
            "Correct the value, or read the file with decimal=, thousands= or na_values=."
            + ("" if must_be_numbers else otherwise)
        )
    if odd := [level for level in offending if not isinstance(level, str)]:
        raise DiscrimError(
            f"{show(name)} holds {show(odd[0])}, which is neither a real number nor text. "
            f"Convert it; or {leave_out}."
        )
    return categories


def _floats(cells: Any, name: str) -> Array:
    try:
        return np.array(cells, dtype=float)
    except OverflowError:
        raise DiscrimError(
            f"{show(name)} has an integer too large to compute with. Correct it or make it missing."
        ) from None


def _is_number(level: object) -> bool:
    """Leading zeros mark a code, such as 007, which is not taken for a number."""
    if isinstance(level, str):
        return bool(_NUMBER.fullmatch(level))
    return isinstance(level, Real | Decimal)


def _is_date(level: object) -> bool:
    if isinstance(level, str):
        return bool(_DATE.fullmatch(level))
    return any(hasattr(level, field) for field in ("year", "hour", "days"))


def _are_bands(categories: Categories) -> bool:
    """Recognise a few well-filled classes of a count or an age, such as 1, 2, 3+ or <40, 40-64."""
    texts = [str(level) for level in categories.levels]
    if len(texts) > min(_MOST_BANDS, len(categories.codes) / 3):
        return False
    return all(text.isdecimal() or _BAND.fullmatch(text) for text in texts) and not all(
        map(str.isdecimal, texts)
    )


def _look_like_numbers(levels: list[Any]) -> bool:
    """Tell whether most distinct values are numbers, however written."""
    texts = [str(level) for level in levels]
    units = [match for text in texts if (match := _WITH_UNIT.fullmatch(text))]
    # A few whole doses such as 10mg and 20mg are levels; many, or fractions, are measurements.
    are_measurements = len(units) > 10 or any(match[1] for match in units)
    numbers = sum(_is_number(text) or bool(_ROUGH_NUMBER.fullmatch(text)) for text in texts)
    if are_measurements:
        numbers += len(units)
    return 2 * numbers > len(texts)
