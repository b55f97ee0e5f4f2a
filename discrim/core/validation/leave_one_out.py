"""Leave-one-out scores in closed form, by the Sherman–Morrison formula."""

import numpy as np

from discrim.core.arrays import Array, blocks
from discrim.core.moments.moments import LEAST_SHARE
from discrim.core.moments.rows import Rows, by_case
from discrim.core.rules.method import Fit
from discrim.core.rules.rules import LinearRule, QuadraticRule


def has_closed_form(fit: Fit, n_columns: int) -> bool:
    """Tell whether a fit chooses nothing that a case could change, and is classical."""
    if fit.selection is not None or n_columns >= fit.moments.df:
        return False
    if fit.group_shrinkage is None:
        return fit.covariance.is_classical
    return not fit.group_shrinkage.any()


def closed_form(fit: Fit, rows: Rows) -> tuple[Array, Array]:
    """Give each case's held-out log scores (J × n), and the rows that must be refitted."""
    scores = by_case(fit.rule.distances, rows.x, fit.variables)
    usable = np.empty(len(rows.codes), bool)
    for cases in blocks(len(usable), rows.n_groups):
        codes = rows.codes[cases]
        own, sizes = (codes, np.arange(len(codes))), fit.moments.counts[codes]
        with np.errstate(all="ignore"):
            if isinstance(fit.rule, LinearRule):
                found = _linear(fit.rule, scores[:, cases], own, sizes, float(fit.moments.df))
            else:
                found = _quadratic(fit.rule, scores[:, cases], own, sizes, len(fit.variables))
        scores[:, cases], share = found
        usable[cases] = (share > LEAST_SHARE) & (sizes > 1)
    return scores, np.flatnonzero(~usable)


def _linear(
    rule: LinearRule, distances: Array, own: tuple[Array, Array], sizes: Array, df: float
) -> tuple[Array, Array]:
    to_own, stretch = distances[own], sizes / (sizes - 1)
    share = 1 - stretch * to_own / df
    products = (distances + to_own - rule.gaps.take(own[0], axis=1)) / 2
    distances += products**2 * (stretch / (df * share))
    distances[own] = stretch**2 * to_own / share
    return rule.log_priors[:, None] - distances * ((df - 1) / df / 2), share


def _quadratic(
    rule: QuadraticRule, distances: Array, own: tuple[Array, Array], sizes: Array, n_variables: int
) -> tuple[Array, Array]:
    stretch, df_ratio = sizes / (sizes - 1), (sizes - 2) / (sizes - 1)
    share = 1 - stretch * distances[own] / (sizes - 1)
    log_det_change = np.log(share) - n_variables * np.log(df_ratio)
    distances[own] = df_ratio * stretch**2 * distances[own] / share + log_det_change
    return rule.log_scores_at(distances), share
