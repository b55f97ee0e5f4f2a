"""How often the fitted rule is right: on its training cases, and on a hold-out set."""

from operator import add
from typing import Any

import numpy as np
import pandas as pd

from discrim.analysis.classifier import Classifier
from discrim.analysis.outcome import HOLD_OUT, RESUBSTITUTION, Outcome
from discrim.analysis.state import State, remembered
from discrim.core.arrays import Array
from discrim.core.moments.rows import Rows
from discrim.data.frames import Columns, as_vector
from discrim.data.rows_used import wanted_rows
from discrim.errors import DiscrimError, show
from discrim.formula.response import read_labels
from discrim.samples.batches import batches

_NO_INDEX = pd.RangeIndex(0)


@remembered
def resubstitution(state: State) -> Outcome:
    """Classify the training cases."""
    if state.saved and state.saved.resubstitution:
        return state.saved.resubstitution
    own = state.classifier

    def count(rows: Rows, _: int) -> Array:
        return own.table(own.training_cases(rows, _NO_INDEX), rows.codes, rows.weights)

    table = state.training.sample.require("The resubstitution table").reduce(count, add)
    return Outcome(table[None], own.groups, state.priors, RESUBSTITUTION)


def known_resubstitution(state: State) -> Outcome | None:
    """Give the same, unless there never were any rows."""
    if state.training.sample.cases is None:
        return state.saved.resubstitution if state.saved else None
    return resubstitution(state)


def evaluate(state: State, data: Any, endog: Any) -> Outcome:
    """Classify new cases whose groups are known."""
    own, parts = state.classifier, batches(data)
    if endog is not None:
        parts.whole("With a Dask DataFrame, the true groups must be one of its columns.")
    table, n_dropped = parts.reduce(
        lambda part: _count_new(own, part, endog), lambda a, b: (a[0] + b[0], a[1] + b[1])
    )
    if not table.any():
        raise DiscrimError("No row of the hold-out set has both a group and the predictors.")
    return Outcome(table[None], own.groups, state.priors, HOLD_OUT, n_dropped)


def _count_new(classifier: Classifier, data: Any, endog: Any) -> tuple[Array, int]:
    """Give a hold-out frame's table, and how many of its cases are not in it."""
    frame, response = classifier.design.frame(data), classifier.response
    columns = Columns(frame)
    if endog is not None:
        given = endog if isinstance(data, pd.DataFrame) else np.asarray(endog, dtype=object)
        found = read_labels(as_vector(given, "endog", frame.index), response.name)
    elif classifier.design.positional and response.name not in columns.positions:
        raise DiscrimError(
            f"The data have no column {show(response.name)}. Pass the true groups as endog=."
        )
    else:
        found = response.read(columns)
    weights = response.read_weights(columns)
    wanted = wanted_rows(found, weights, frame.index)
    observed = np.where(wanted, found.onto(classifier.groups, response.name).codes, -1)
    table = classifier.table(classifier.new_cases(frame), observed, weights)
    return table, int((len(frame) if weights is None else np.nansum(weights)) - table.sum())
