"""What to do about missing predictors."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from discrim.core.arrays import Array, blocks, divide_or_zero
from discrim.data.arguments import choice
from discrim.data.cleaning import CleanColumns


@dataclass(frozen=True)
class Impute:
    """How to fill in missing predictors. The defaults are folda's, and ``missing="impute"``.

    Parameters
    ----------
    numeric : {"median", "mean"}
        The value that stands in for a missing number.
    categorical : {"level", "mode"}
        Give missing values a level of their own, ``g[missing]``, or the commonest level.
    flags : bool or {"numeric", "categorical"}
        Which filled-in columns get a 0/1 column ``x[missing]``. A column with a level for
        its missing values needs none.

    Examples
    --------
    >>> Impute(numeric="mean", categorical="mode", flags=False)
    Impute(numeric='mean', categorical='mode', flags=False)
    """

    numeric: Literal["median", "mean"] = "median"
    categorical: Literal["level", "mode"] = "level"
    flags: bool | Literal["numeric", "categorical"] = True

    def __post_init__(self) -> None:
        choice("numeric", self.numeric, "median", "mean")
        choice("categorical", self.categorical, "level", "mode")
        choice("flags", self.flags, True, False, "numeric", "categorical")


Missing = Literal["drop", "raise", "impute"] | Impute


def learn_fills(
    rule: Impute, table: CleanColumns, weights: Array | None
) -> tuple[dict[str, Any], list[str]]:
    """Choose each column's stand-in, adding levels to `table`; also list the columns to flag."""
    average = _medians if rule.numeric == "median" else _means
    averages = np.empty(len(table.numbers))
    for part in blocks(*table.numbers.shape):
        averages[part] = average(table.numbers[part], weights)
    fills: dict[str, Any] = {name: float(averages[at]) for name, at in table.places.items()}
    incomplete = dict.fromkeys(name for name, gap in table.gaps.items() if gap.any())
    for name, own in table.categories.items():
        if rule.categorical == "level" and name in incomplete:
            fills[name] = unused_name("missing", own.levels)
            table.categories[name] = replace(own, levels=(*own.levels, fills[name]))
        else:
            fills[name] = own.levels[np.bincount(own.codes + 1, weights)[1:].argmax()]
    flag_numbers = rule.flags in (True, "numeric")
    flag_categories = rule.flags in (True, "categorical") and rule.categorical == "mode"
    flagged = [
        name for name in incomplete if (flag_numbers if name in table.places else flag_categories)
    ]
    return fills, flagged


def fill(table: CleanColumns, fills: Mapping[str, Any]) -> None:
    """Put the stand-ins into the table's gaps."""
    for name, gap in table.gaps.items():
        if name in table.places:
            table.numbers[table.places[name], gap] = fills[name]
        else:
            own = table.categories[name]
            own.codes[gap] = own.levels.index(fills[name])


def unused_name(name: str, taken: tuple[Any, ...]) -> str:
    """Lengthen a name until it differs from those taken."""
    return unused_name(f"{name}_", taken) if name in taken else name


def _means(values: Array, weights: Array | None) -> Array:
    """Average each row's known values, about one of them so that a constant stays exact."""
    copies = ~np.isnan(values) * (1.0 if weights is None else weights)
    origin = np.fmax.reduce(values, axis=1)
    shifts = np.nan_to_num(values - origin[:, None], copy=False)
    return np.asarray(origin + divide_or_zero((shifts * copies).sum(axis=1), copies.sum(axis=1)))


def _medians(values: Array, weights: Array | None) -> Array:
    """Give the median of each row's known values."""
    known = ~np.isnan(values)
    # Infinity sorts last as NaN does, and NumPy sorts it several times faster.
    values = np.where(known, values, np.inf)
    if weights is None:
        ordered, total = np.sort(values), known.sum(axis=1)
        middle = [(total - 1) // 2, total // 2]
    else:
        order = np.argsort(values)
        ordered = np.take_along_axis(values, order, axis=1)
        reached = (weights[order] * (ordered < np.inf)).cumsum(axis=1)
        half = reached[:, -1:] / 2
        middle = [(reached >= half).argmax(axis=1), (reached > half).argmax(axis=1)]
    return np.asarray(ordered[np.arange(len(values)), np.array(middle)].mean(axis=0))
