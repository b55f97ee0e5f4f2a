"""Predictions, probabilities and distances for each case."""

from collections.abc import Callable
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from discrim.analysis.classifier import Cases, labels, of_chosen
from discrim.analysis.descriptive import axes, axis_names
from discrim.analysis.state import State
from discrim.core.rules.fit import DistanceLaw
from discrim.data.arguments import choice, number
from discrim.errors import DiscrimError, warn
from discrim.samples.batches import batches

Typicality = Literal["chi2", "exact"]

NO_TYPICALITY = (
    "There are too few cases to estimate the covariance without shrinkage, so distances have no "
    "known law and typicality is undefined. Compare distances(), or use fewer variables."
)


def for_cases(
    state: State, data: Any, answer: Callable[[Cases], Any], observed: bool = False
) -> Any:
    """Answer for new cases or the training rows. Dask sends `answer` to every partition."""
    own = state.classifier
    if data is not None:
        return batches(data).map(lambda part: answer(own.new_cases(part, observed=observed)))
    return state.training.sample.map(
        "An answer for the training cases",
        lambda rows, index, _: answer(own.training_cases(rows, index)),
    )


def predict(
    state: State, data: Any, min_posterior: float | None, min_typicality: float | None
) -> pd.Series:
    """Give each case's group, unless it is too doubtful."""
    own, law = state.classifier, None
    if min_posterior is not None:
        number("min_posterior", min_posterior)
    if min_typicality is not None:
        number("min_typicality", min_typicality)
        law = _required_law(state)

    def answer(cases: Cases) -> pd.Series:
        codes = own.codes(cases)
        doubtful = np.zeros(len(codes), bool)
        if min_posterior is not None:
            doubtful |= of_chosen(own.posterior(cases), codes) < min_posterior
        if min_typicality is not None:
            doubtful |= own.typicality(cases, law, "exact", codes) < min_typicality
        codes[doubtful] = -1
        predicted = labels(own.groups, cases.spread(codes, -1))
        return pd.Series(predicted, cases.index.copy(), name="predicted", copy=False)

    return for_cases(state, data, answer)


def posterior(state: State, data: Any) -> pd.DataFrame:
    """Give the probability of each group."""
    own = state.classifier
    return for_cases(state, data, lambda cases: cases.frame(own.posterior(cases), own.groups))


def distances(state: State, data: Any) -> pd.DataFrame:
    """Give the squared distance to each group."""
    rule, groups = state.fit.rule, state.groups
    return for_cases(state, data, lambda cases: cases.frame(cases.apply(rule.distances), groups))


def scores(state: State, data: Any) -> pd.DataFrame:
    """Give the position on each canonical axis."""
    place, names = axes(state).scores, axis_names(state)
    return for_cases(state, data, lambda cases: cases.frame(cases.apply(place), names))


def typicality(state: State, data: Any, method: Typicality) -> pd.DataFrame:
    """Give the typicality for each group."""
    choice("method", method, *get_args(Typicality))
    own, law = state.classifier, state.fit.distance_law
    if law is None:
        warn(NO_TYPICALITY)
    return for_cases(
        state, data, lambda cases: cases.frame(own.typicality(cases, law, method), own.groups)
    )


def table(state: State, data: Any, method: Typicality) -> pd.DataFrame:
    """Give groups, posteriors and typicalities side by side."""
    choice("method", method, *get_args(Typicality))
    own, law = state.classifier, state.fit.distance_law
    return for_cases(state, data, lambda cases: own.case_table(cases, law, method), observed=True)


def outliers(state: State, data: Any, level: float, method: Typicality) -> pd.DataFrame:
    """Give that table for the cases that are atypical of their assigned group."""
    number("level", level)
    choice("method", method, *get_args(Typicality))
    own, law = state.classifier, _required_law(state)

    def answer(cases: Cases) -> pd.DataFrame:
        atypical = own.typicality(cases, law, method, own.codes(cases)) < level
        return own.case_table(cases.only(atypical), law, method)

    return for_cases(state, data, answer, observed=True)


def fence_riders(state: State, data: Any, margin: float) -> pd.DataFrame:
    """Give that table for the cases whose two largest posteriors are close."""
    number("margin", margin)
    own, law = state.classifier, state.fit.distance_law

    def answer(cases: Cases) -> pd.DataFrame:
        second, first = np.sort(own.posterior(cases), axis=0)[-2:]
        return own.case_table(cases.only(first - second <= margin), law, "chi2")

    return for_cases(state, data, answer, observed=True)


def _required_law(state: State) -> DistanceLaw:
    if state.fit.distance_law is None:
        raise DiscrimError(NO_TYPICALITY)
    return state.fit.distance_law
