"""What came of classifying cases whose groups are known."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from discrim.core.arrays import Array
from discrim.core.validation.scores import Scores


class Source(NamedTuple):
    """How predictions were made: as a table's label, and as it stands in a sentence."""

    label: str
    phrase: str


RESUBSTITUTION = Source("Resubstitution", "resubstitution, which is optimistic")
HOLD_OUT = Source("Hold-out set", "a hold-out set")


def from_folds(n_folds: int, n_repeats: int, n_units: int, clustered: bool = False) -> Source:
    """Name a cross-validation of so many cases or clusters."""
    if n_folds >= n_units:
        label = "Leave-one-cluster-out" if clustered else "Leave-one-out"
        return Source(label, f"{label.lower()} cross-validation")
    kind = "cross-validation by cluster" if clustered else "cross-validation"
    times, repeated = (
        (f" x {n_repeats}", f" repeated {n_repeats} times") if n_repeats > 1 else ("", "")
    )
    return Source(f"{n_folds}-fold{times} {kind}", f"{n_folds}-fold {kind}{repeated}")


@dataclass(frozen=True, eq=False)
class Outcome:
    """Counts and, where the rows are at hand, each case's scores.

    The fields from `n_folds` on are those of a cross-validation.

    Attributes
    ----------
    table : array
        True × predicted, averaged over the repeats.
    hits : array
        The count of hits in each repeat.
    """

    table: Array
    hits: Array
    groups: pd.Index
    priors: Array
    source: Source
    n_dropped: int = 0
    scores: Scores | None = None
    clusters: Array | None = None
    n_folds: int = 0
    unfitted: tuple[Any, ...] = ()
    shares_of_folds: Mapping[str, float] = field(default_factory=dict)
    posterior: Callable[[], Any] | None = None


def true_by_predicted(table: Array, groups: pd.Index) -> pd.DataFrame:
    """Label a square table whose rows are true groups and whose columns are predictions."""
    return pd.DataFrame(table, groups.rename("True"), groups.rename("Predicted"), copy=True)
