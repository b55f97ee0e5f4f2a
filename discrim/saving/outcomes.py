"""The hit rates' part of a saved rule."""

import numpy as np
import pandas as pd

from discrim.analysis.outcome import RESUBSTITUTION, Outcome, from_folds
from discrim.core.arrays import Array
from discrim.saving.checks import MOST_CASES, Record, numbers, require


def write_outcomes(resubstitution: Outcome | None, validation: Outcome | str) -> Record:
    """Give the summary's two classifications in plain values."""
    table = None if resubstitution is None else resubstitution.tables[0].astype(np.int64)
    return {"resubstitution": table, "validation": _validation(validation)}


def read_outcomes(
    record: Record, groups: pd.Index, priors: Array, counts: Array
) -> tuple[Outcome | None, Outcome | str]:
    """Undo `write_outcomes`."""
    resubstitution, validation = record["resubstitution"], record["validation"]
    if resubstitution is not None:
        table = _tables(record, "resubstitution", counts)
        resubstitution = Outcome(table, groups, priors, RESUBSTITUTION)
    if not isinstance(validation, str):
        tables, n_folds = _tables(validation, "tables", counts), int(validation["n_folds"])
        source, unfitted = (
            from_folds(n_folds, len(tables), counts.sum()),
            tuple(validation["unfitted"]),
        )
        validation = Outcome(tables, groups, priors, source, n_folds=n_folds, unfitted=unfitted)
    return resubstitution, validation


def _validation(outcome: Outcome | str) -> Record | str:
    if isinstance(outcome, str):
        return outcome
    return {
        "method": outcome.source.label,
        "n_folds": outcome.n_folds,
        "tables": outcome.tables.astype(np.int64),
        "unfitted": outcome.unfitted,
    }


def _tables(record: Record, key: str, counts: Array) -> Array:
    tables = numbers(record, key, (-1, *counts.shape * 2), 0, MOST_CASES)
    require(len(tables) and np.allclose(tables.sum(axis=2), counts), key)
    return tables
