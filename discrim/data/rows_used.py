"""Which of the caller's rows a fit uses, and how later arguments line up with them."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from operator import length_hint
from typing import Any

import numpy as np
import pandas as pd

from discrim.core.arrays import Array
from discrim.data.categories import Categories, read_categories
from discrim.data.cleaning import CleanColumns
from discrim.data.frames import Columns, as_vector
from discrim.data.missing import Missing
from discrim.errors import DiscrimError, listing, show, warn

_MANY_DROPPED = 0.1  # the share of cases past which their loss earns a warning
_ROWS_INSPECTED = 64  # a fraction in these first rows marks a column as a measurement


@dataclass(frozen=True)
class RowsUsed:
    """The caller's index, and which of its rows were usable (None if all).

    Attributes
    ----------
    spare : DataFrame, optional
        Copies of other columns that could name clusters or folds.
    """

    given: pd.Index
    mask: Array | None
    spare: pd.DataFrame | None = None

    @property
    def where(self) -> Array | slice:
        """An indexer for the usable rows."""
        return slice(None) if self.mask is None else self.mask

    @property
    def index(self) -> pd.Index:
        """The index of the usable rows."""
        return self.given[self.where]

    def remembering(self, columns: Columns, known: Collection[str]) -> "RowsUsed":
        """Copy the columns, other than those `known`, that do not hold measurements."""
        others = np.array(
            [at for at, name in enumerate(columns.names) if name not in known], np.intp
        )
        if not len(others):
            return self
        numeric = np.array(columns.is_numeric)[others]
        head = np.zeros((numeric.sum(), min(len(self.given), _ROWS_INSPECTED)))
        Columns(columns.frame.iloc[:_ROWS_INSPECTED]).copy_numbers(others[numeric].tolist(), head)
        is_measurement = np.zeros(len(others), bool)
        is_measurement[numeric] = (np.abs(np.modf(head)[0]) > 0).any(axis=1)
        return replace(self, spare=columns.frame.iloc[:, others[~is_measurement]].copy())

    def codes(self, values: Any, what: str) -> Array:
        """Number the distinct values of a column name or array, over the usable rows."""
        if isinstance(values, str):
            if self.spare is None or values.strip() not in Columns(self.spare).positions:
                raise DiscrimError(
                    f"{what} is {show(values)}, which is not a column of labels in the training "
                    "data. Check the spelling, or pass the values themselves, "
                    f"as in {what}=df[name]."
                )
            values = Columns(self.spare).series(values.strip())
        fits_used = pd.api.types.is_list_like(values) and length_hint(values) == len(self.index)
        series = as_vector(values, what, self.index if fits_used else self.given)
        codes = read_categories(series, what).codes[slice(None) if fits_used else self.where]
        if (codes < 0).any():
            row = self.index[np.argmax(codes < 0)]
            raise DiscrimError(f"{what} is missing in row {show(row)}. Give every row a value.")
        return np.asarray(pd.factorize(codes)[0])


@dataclass(frozen=True)
class Losses:
    """Cases kept and lost to missing values, in counts that add up over partitions."""

    n_kept: int
    n_lost: int = 0
    n_blank: int = 0
    by_column: Counter[str] = field(default_factory=Counter)
    groups_given: frozenset[Any] = frozenset()
    groups_kept: frozenset[Any] = frozenset()

    def __add__(self, other: "Losses") -> "Losses":
        return Losses(
            self.n_kept + other.n_kept,
            self.n_lost + other.n_lost,
            self.n_blank + other.n_blank,
            self.by_column + other.by_column,
            self.groups_given | other.groups_given,
            self.groups_kept | other.groups_kept,
        )

    def report(self, response: str) -> int:
        """Count the cases dropped; if they are many or a whole group, name the cause."""
        if not self.n_kept and not self.groups_given:
            raise DiscrimError(
                f"No row has both a value of {show(response)} and a positive frequency. Check "
                "that this is the column that holds the groups, and any freq_weights."
            )
        vanished = sorted(self.groups_given - self.groups_kept, key=str) if self.n_kept else []
        if self.n_lost > _MANY_DROPPED * (self.n_lost + self.n_kept) or vanished:
            message = self._describe(response, vanished)
            if not self.n_kept:
                raise DiscrimError(message)
            warn(message)
        return self.n_lost + self.n_blank

    def _describe(self, response: str, vanished: list[Any]) -> str:
        causes = Counter({name: n for name, n in self.by_column.items() if n > 0})
        worst = ", ".join(f"{show(name)} ({n:,})" for name, n in causes.most_common(5))
        among = f", among them every row of the group {listing(vanished)}" if vanished else ""
        advice = 'Leave those columns out, or use missing="impute".'
        if causes.keys() == {response}:
            advice = "Give those rows a group, or drop them first."
        return (
            f"{self.n_lost:,} of {self.n_lost + self.n_kept:,} rows have missing values "
            f"and are left out{among}. Most are missing in {worst}. {advice}"
        )


def wanted_rows(labels: Categories, weights: Array | None, index: pd.Index) -> Array:
    """Mark the rows that have a group and stand for at least one case."""
    labelled: Array = labels.codes >= 0
    if weights is None:
        return labelled
    if (unknown := labelled & np.isnan(weights)).any():
        raise DiscrimError(
            f"freq_weights is missing in row {show(index[unknown.argmax()])}. "
            "Give it a count, or 0."
        )
    return np.asarray(labelled & (weights > 0))


def usable_rows(
    table: CleanColumns, labels: Categories, weights: Array | None, response: str, missing: Missing
) -> tuple[Array | None, Losses]:
    """Mark the rows that the fit can use, unless that is all of them, and count the others."""
    wanted = wanted_rows(labels, weights, table.index)
    if not table.gaps and weights is None and wanted.all():
        return None, Losses(len(wanted), groups_kept=frozenset(labels.among(None).levels))
    counts = np.ones(len(wanted)) if weights is None else np.where(np.isnan(weights), 1, weights)
    gaps = {response: labels.codes < 0, **table.gaps}
    if missing == "raise":
        for name, gap in gaps.items():
            if (gap := gap & (counts > 0)).any():
                row = table.index[gap.argmax()]
                raise DiscrimError(
                    f"{show(name)} has missing values, first in row {show(row)}. "
                    'Fill them in, or use missing="drop" or "impute".'
                )
    incomplete = table.incomplete()
    usable = wanted & (incomplete == 0) if missing == "drop" else wanted
    blank = gaps[response] & (incomplete == len(table.places) + len(table.categories))
    lost = ~usable & ~blank
    losses = Losses(
        n_kept=int(counts[usable].sum()),
        n_lost=int(counts[lost].sum()),
        n_blank=int(counts[blank].sum()),
        by_column=Counter({name: int(counts[gap & lost].sum()) for name, gap in gaps.items()}),
        groups_given=frozenset(labels.among(wanted).levels),
        groups_kept=frozenset(labels.among(usable).levels),
    )
    return None if usable.all() else usable, losses
