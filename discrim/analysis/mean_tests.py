"""P-values for the groups' means that allow for unequal covariances and for clusters."""

import numpy as np
import pandas as pd

from discrim.analysis.exclusion import fitted_cases
from discrim.analysis.state import State, remembered
from discrim.core.arrays import Array, transposed
from discrim.core.inference.brown_forsythe import GroupMeans, cluster_units
from discrim.core.moments.powers import Standardize, group_powers, one_by_one
from discrim.core.rules.covariance import deviations_of
from discrim.limits import MAX_ADJUSTING_OPERATIONS, MAX_GROUP_MATRIX_CELLS


def with_adjusted(tests: pd.DataFrame, pvalues: Array | float) -> pd.DataFrame:
    """Add the larger of each classical p-value and its counterpart, which holds if either does."""
    adjusted = np.maximum(tests["pvalue"], pvalues)
    tests.insert(tests.columns.tolist().index("pvalue") + 1, "adjusted_pvalue", adjusted)
    return tests


def of_each_variable(state: State) -> Array | float:
    """Test the variables one at a time."""
    found = _group_means(state, one_by_one(deviations_of(state.fit.moments)), 1)
    return found.all_equal() if found else np.nan


def of_all_variables(state: State) -> Array | float:
    """Test them together."""
    found = _together(state, 1)
    return found.all_equal() if found else np.nan


def of_each_axis(state: State) -> Array | float:
    """Test each canonical axis with those after it."""
    found = _together(state, min(len(state.priors) - 1, len(state.fit.variables)))
    return found.each_axis() if found else np.nan


def of_each_pair(state: State) -> Array | float:
    """Test each two groups."""
    found = _together(state, len(state.priors) - 1)
    return found.each_pair() if found else np.nan


def _together(state: State, n_tests: int) -> GroupMeans | None:
    """Give the means on all the variables, unless it takes too long to test each group so often."""
    n_groups, p = len(state.priors), len(state.fit.variables)
    operations = n_groups * p**2 * (n_tests * p + n_groups * min(n_tests, p))
    is_large = operations > MAX_ADJUSTING_OPERATIONS or n_groups * p**2 > MAX_GROUP_MATRIX_CELLS
    return None if is_large else _whitened(state)


@remembered
def _whitened(state: State) -> GroupMeans | None:
    fit = state.fit.unshrunk
    if fit is None or not fit.covariance.is_classical:
        return None
    return _group_means(state, fit.covariance.metric.whiten, len(fit.variables))


def _group_means(state: State, standardize: Standardize, p: int) -> GroupMeans | None:
    sample, variables, moments = fitted_cases(state), state.fit.variables, state.fit.moments
    if sample is None or not len(variables):
        return None
    n_units = moments.counts
    if state.clusters is not None:
        if sample.in_memory is None:
            return None
        sample, n_units = cluster_units(sample.in_memory.only(variables), moments)
        variables = np.arange(len(variables))
    if n_units.sum() - len(n_units) < p:
        return None
    powers = group_powers(sample, variables, moments, standardize)
    means = transposed(standardize((moments.means - moments.grand_mean).T))
    return GroupMeans.of(moments.counts, means, n_units, powers)
