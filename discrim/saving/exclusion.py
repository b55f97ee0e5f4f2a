"""A robust fit's part of a saved rule: which rows it left out, but not their values."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from discrim.analysis.exclusion import excluded
from discrim.analysis.state import State
from discrim.core.moments.moments import Moments
from discrim.saving.checks import MOST_CASES, Record, numbers, require


def write_exclusion(state: State) -> Record | None:
    """Give the rows' labels, and how many cases of each group they stand for."""
    if not len(rows := excluded(state)):
        return None
    counts = state.moments.counts - state.fit.moments.counts
    return {"rows": list(map(_written, rows)), "counts": counts.astype(np.int64)}


def read_exclusion(record: Record | None, fitted: Moments) -> tuple[pd.Index, Moments]:
    """Undo `write_exclusion`, and give the `fitted` moments with the counts of all the cases."""
    if record is None:
        return pd.Index([]), fitted
    counts = numbers(record, "counts", fitted.counts.shape, 0, MOST_CASES / len(fitted.counts))
    rows = [tuple(row) if isinstance(row, list) else row for row in record["rows"]]
    require((counts == counts.round()).all() and 0 < len(set(rows)) <= counts.sum(), "excluded")
    return pd.Index(rows), replace(fitted, counts=fitted.counts + counts)


def _written(label: Any) -> Any:
    if isinstance(label, tuple):
        return list(map(_written, label))
    return label if isinstance(label, str | int | float | np.number) else str(label)
