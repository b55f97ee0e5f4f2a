"""The column that holds the groups, and the one that holds the frequencies."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from discrim.core.arrays import Array
from discrim.data.arguments import frequencies
from discrim.data.categories import (
    Categories,
    is_nearly_unique,
    read_categories,
    refuse_case_variants,
)
from discrim.data.cleaning import clean_columns
from discrim.data.frames import Columns
from discrim.errors import DiscrimError, listing, show, warn
from discrim.formula.expressions import Expression
from discrim.formula.factors import learn
from discrim.limits import MAX_GROUPS, refuse_above

_MOST_FRACTIONAL_LABELS = 10  # a few may be doses; more are a measurement
_TOTAL = re.compile(r"((grand )?totals?|sum|mean|average|overall):?", re.IGNORECASE)


@dataclass(frozen=True)
class Response:
    """Where a frame keeps the true groups, and their frequencies if it has any."""

    name: str
    expression: Expression | None = None
    weights: str | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that the groups are read from."""
        return self.expression.columns if self.expression else (self.name,)

    def read(self, columns: Columns) -> Categories:
        """Give each row's group."""
        if self.expression is None:
            return read_labels(columns.series(self.name), self.name)
        if self.expression.code == "C(_0)":
            own = read_labels(columns.series(self.columns[0]), self.name)
            return Categories(own.codes, own.levels, declared=True)
        table = clean_columns(
            columns, self.columns, as_categories=[self.expression.wrapped_column or ""]
        )
        codes, complete = np.full(len(table.index), -1), table.incomplete() == 0
        if not complete.any():
            return Categories(codes, ())
        table.keep(complete)
        expression, computed = learn(self.expression, table, None)
        found = computed.values
        if expression.states or not (isinstance(found, Categories) or len(found) == 1):
            raise DiscrimError(f"Compute the groups {show(self.name)} as a column before fitting.")
        if not isinstance(found, Categories):
            found = read_categories(pd.Series(found[0]), self.name).plain(declared=False)
        codes[complete] = found.codes
        return Categories(codes, found.levels, found.declared)

    def read_weights(self, columns: Columns) -> Array | None:
        """Give each row's frequency, if the frame has that column."""
        if self.weights not in columns.positions:
            return None
        return read_frequencies(columns.series(self.weights))


def read_frequencies(values: pd.Series) -> Array:
    """Check frequencies; a missing one stays NaN, for its row to be judged with the others."""
    present = values.notna().to_numpy()
    weights = np.full(len(values), np.nan)
    weights[present] = frequencies("freq_weights", values[present])
    return weights


def read_labels(values: pd.Series, name: str) -> Categories:
    """Code group labels. Integers that a missing value turned into floats become integers again."""
    labels = read_categories(values, name)
    if values.dtype.kind == "f":
        if not np.isfinite(labels.levels).all():
            raise DiscrimError(
                f"{show(name)} has an infinite value. Correct it, or make it missing."
            )
        if (labels.codes < 0).any() and all(level.is_integer() for level in labels.levels):
            return labels.plain(declared=False)
    return labels


def as_groups(labels: Categories, name: str, n_cases: float) -> pd.Index:
    """Check that the labels of the usable rows make groups, and give those."""
    levels: Any = labels.levels
    if len(levels) < 2:
        raise DiscrimError(
            f"{show(name)} has only the group {listing(levels)} among the usable rows. "
            "Discriminant analysis needs at least two."
        )
    if len(levels) >= n_cases or is_nearly_unique(labels, n_cases):
        raise DiscrimError(
            f"{show(name)} has {len(levels):,} different values in {n_cases:,.0f} rows, so it is "
            "an identifier or a measurement. Use a column that puts several cases in each group."
        )
    fractions = [level for level in levels if isinstance(level, float) and level % 1]
    if len(fractions) > _MOST_FRACTIONAL_LABELS and not labels.declared:
        raise DiscrimError(
            f"{show(name)} has {len(levels):,} different values, such as {fractions[0]}, and looks "
            "like a measurement. Use the column that holds the groups, or make this one a pandas "
            "Categorical if each value really is a group."
        )
    refuse_above(len(levels), MAX_GROUPS, f"groups of {show(name)}", "Merge some of them.")
    refuse_case_variants(labels, name)
    last = labels.codes[-1]
    if (
        _TOTAL.fullmatch(str(levels[last]))
        and not labels.declared
        and last not in labels.codes[:-1]
    ):
        warn(
            f"The last row is the only one of the group {show(levels[last])}, and is probably a "
            f"row of totals. Drop it, or make {show(name)} a pandas Categorical if it is a case."
        )
    return pd.Index(levels, name=name, tupleize_cols=False)
