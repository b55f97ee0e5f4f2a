"""Amounts of shrinkage that a formula gives, with no cases held out."""

from operator import add

import numpy as np

from discrim.core.arrays import Array, blocks, divide_or_zero
from discrim.core.moments.moments import Moments
from discrim.core.moments.rows import Rows, Sample
from discrim.core.moments.scatter import RowScatter
from discrim.errors import DiscrimError


def ledoit_wolf(
    moments: Moments, sample: Sample | None, variables: Array, group: int | None = None
) -> float:
    """Give Ledoit and Wolf's (2004) shrinkage for the residuals of all groups, or of one."""
    if sample is None:
        raise DiscrimError(
            "Ledoit-Wolf shrinkage is estimated from the rows, which are not at hand here. "
            "Give the amount instead, as in fit(shrinkage=0.5)."
        )
    precision = divide_or_zero(1.0, moments.within.diagonal)

    def sum_fourth_powers(rows: Rows, _: int) -> float:
        if group is not None:
            rows = rows.take(np.flatnonzero(rows.codes == group))
        codes = rows.codes - (group or 0)
        lengths = np.zeros(len(codes))
        for cases in blocks(len(codes), len(variables), least=16):
            residuals = moments.residuals(rows.x[variables, cases], codes[cases])
            lengths[cases] = precision @ np.square(residuals, out=residuals)
        return float(rows.frequencies @ lengths**2)

    fourth_powers, norm = sample.reduce(sum_fourth_powers, add), _squared_correlations(moments)
    return float(
        ledoit_wolf_amount(fourth_powers, norm, np.count_nonzero(precision), moments.n_cases)
    )


def ledoit_wolf_amount(
    fourth_powers: Array | float, norm: Array | float, p: int | np.integer, n_cases: Array
) -> Array:
    """Give that amount from the residuals' fourth powers and the sum of squared correlations."""
    sampling_error, spread = fourth_powers - norm / n_cases, np.asarray(norm - p)
    # With one degree of freedom the formula sees no sampling error, though all is error.
    is_share = (1e-12 * norm < sampling_error) & (sampling_error < spread)
    return np.where(is_share, divide_or_zero(sampling_error, spread), 1.0)


def shrinkage_from_moments(moments: Moments) -> float:
    """Give the oracle-approximating amount of Chen et al. (2010), which needs no rows."""
    p = np.count_nonzero(moments.within.diagonal)
    norm = _squared_correlations(moments)
    if not norm > p:
        return 1.0
    return float(min(((1 - 2 / p) * norm + p**2) / ((moments.df + 1 - 2 / p) * (norm - p)), 1))


def _squared_correlations(moments: Moments) -> float:
    if isinstance(moments.within, RowScatter):
        return float(np.square(moments.within.case_spectrum[0]).sum())
    scale = np.sqrt(divide_or_zero(1.0, moments.within.diagonal))
    return float(np.square(moments.matrix * scale * scale[:, None]).sum())
