"""Where the training cases lie when each is new to the rule.

On crowded data a rule fits its own cases far more closely than it will fit any others.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import betainc

from discrim.analysis.classifier import of_chosen
from discrim.analysis.descriptive import axes
from discrim.analysis.state import State, remembered
from discrim.core.arrays import Array, blocks, column_squares
from discrim.core.inference.typicality import Reference
from discrim.core.methods.cutoff import without_cutoff
from discrim.core.methods.linear import Linear
from discrim.core.moments.rows import Rows, by_case
from discrim.core.rules.covariance import has_crowded_group, is_crowded
from discrim.core.rules.fit import LinearFit
from discrim.core.rules.method import Method
from discrim.core.validation.cross_validation import Validator
from discrim.core.validation.inner_folds import can_hold_out, inner_folds

_FOLDS = 10
_LEAST_CASES = 8  # for a reference
_LEAST_WORTH = 0.9  # of a case in a cluster, for the law of independent cases to serve
# The exact law gives way if, at either level, it flags this share of the training cases or more,
# which chance would do less often than `_REFUTED`.
_LEVELS, _TOO_MANY, _REFUTED = np.array([0.05, 0.01]), np.array([0.07, 0.02]), 0.002


def default_reference(state: State) -> Reference | None:
    """Give the reference, if the data are crowded, clustered or far from normal and so need one."""
    crowded = is_crowded if isinstance(state.fit, LinearFit) else has_crowded_group
    is_needed = state.saved or crowded(state.moments) or state.training.worth < _LEAST_WORTH
    return reference(state) if is_needed or refutes_exact_law(state) else None


@remembered
def refutes_exact_law(state: State) -> bool:
    """Tell whether far more training cases are atypical of their own group than the law allows."""
    fit, cases = state.fit, state.training.sample.cases
    rows, law = cases.in_memory if cases else None, fit.distance_law
    if rows is None or law is None or len(fit.excluded):
        return False
    flagged, n_cases = np.zeros(len(_LEVELS)), int(fit.moments.n_cases)
    for part in blocks(len(rows.codes), len(fit.variables) + rows.n_groups, least=256):
        codes = rows.codes[part]
        own = of_chosen(law.rule.distances(rows.x[fit.variables, part]), codes)
        flagged += (law.tail(own, codes, codes >= 0) < _LEVELS[:, None]) @ rows.frequencies[part]
    by_chance = betainc(np.maximum(flagged, 1), n_cases - flagged + 1, _LEVELS)
    return bool(((flagged >= _TOO_MANY * n_cases) & (by_chance < _REFUTED)).any())


@remembered
def reference(state: State) -> Reference | None:
    """Give the held-out distances of members to their own groups, if enough can be had."""
    if state.saved:
        return state.saved.reference
    if (rows := _rows(state)) is None:
        return None
    own = np.full(len(rows.codes), np.nan)
    for cases, found, n_variables in _distances(state, rows, state.method.fixed(state.fit)):
        own[cases] = found[rows.codes[cases], np.arange(len(cases))] / n_variables
    known = np.isfinite(own)
    return (
        Reference.of(own[known], rows.frequencies[known]) if known.sum() >= _LEAST_CASES else None
    )


@remembered
def distances(state: State) -> Array:
    """Give each training case's held-out squared distances (J × n), in the whole rule's units."""
    rows, fit = state.training.sample.rows("Held-out typicality"), state.fit
    # Where a fold has no rule for a group, only the case's plain distance is known.
    result = by_case(fit.rule.distances, rows.x, fit.variables)
    for cases, found, n_variables in _distances(state, rows, state.method.fixed(fit)):
        found *= len(fit.variables) / n_variables
        result[:, cases] = np.where(np.isnan(found), result[:, cases], found)
    return result


@remembered
def scores(state: State) -> Array | None:
    """Give held-out canonical scores (axes × n) on crowded data, where the plain ones mislead.

    A fold has axes of its own. So a case is placed where the whole rule would give it the same
    differences between its distances to the groups.
    """
    if not is_crowded(state.moments, state.training.worth) or (rows := _rows(state)) is None:
        return None
    method, pooled = state.method.fixed(state.fit), state.fit.pooled
    if not isinstance(state.fit, LinearFit):
        method = Linear(pooled.covariance.shrinkage)
    centroids = axes(state).centroids
    inverse, lengths = (
        np.linalg.pinv(centroids - centroids.mean(axis=0)),
        column_squares(centroids.T),
    )
    result = np.zeros((centroids.shape[1], len(rows.codes)))  # a fold with no rule knows nothing
    for cases, found, _ in _distances(state, rows, method):
        # A group that the fold lacked is taken to be as far as any.
        found = np.where(np.isnan(found), np.fmax.reduce(found), found)
        result[:, cases] = inverse @ (lengths[:, None] - found) / 2
    return result


def _rows(state: State) -> Rows | None:
    cases = state.training.sample.cases
    rows = cases.in_memory if cases and len(state.fit.variables) else None
    return rows if rows and can_hold_out(rows, state.moments) else None


def _distances(state: State, rows: Rows, method: Method) -> Iterator[tuple[Array, Array, int]]:
    """Give runs of rows, their distances (NaN to an unfitted group), and the model's size."""
    holdouts, _ = inner_folds(rows, state.moments, _FOLDS)
    folds = Validator(
        without_cutoff(method), np.ones(rows.n_groups), None, state.moments, state.fit
    )
    for cases, rule, variables, n_used in folds.each_rule(rows, holdouts):
        for part in blocks(len(cases) if n_used else 0, len(variables) + rows.n_groups, least=64):
            found = rule.distances(rows.x[variables[:, None], cases[part]])
            found[np.isinf(rule.log_priors)] = np.nan
            yield cases[part], found, n_used
