"""Estimate the pooled covariance, whatever the rank of W."""

from dataclasses import dataclass, field, replace
from operator import add
from typing import Literal

import numpy as np

from discrim.core.arrays import Array, blocks, column_squares, divide_or_zero
from discrim.core.moments.moments import Moments
from discrim.core.moments.rows import Rows, Sample
from discrim.core.moments.scatter import TOLERANCE, RowScatter, StoredScatter
from discrim.core.rules.metrics import DenseMetric, Metric, ShrunkMetric, inverse_root, invert_lower
from discrim.errors import DiscrimError

Shrinkage = Literal["auto", "ledoit-wolf"] | float

# Where W vanishes, S is this share of T/ν: small enough to decide any case that differs there.
SEPARATING_VARIANCE = 1e-8
_NONE: Array = np.zeros(0, np.intp)


@dataclass(frozen=True)
class Covariance:
    """The pooled covariance S of the variables that can be used.

    Attributes
    ----------
    kept : array
        Positions of the variables that are neither constant nor collinear.
    metric : Metric
    rank : int
        The rank of W.
    separators : array
        Positions of variables that, with earlier ones, are constant within groups.
    too_few : bool
        Whether the rank of T exceeds ν, so that the cases cannot estimate S.
    shrinkage : float
    """

    kept: Array
    metric: Metric
    rank: int
    separators: Array = field(default_factory=lambda: _NONE)
    too_few: bool = False
    shrinkage: float = 0.0

    @property
    def is_classical(self) -> bool:
        """Whether S is simply W/ν."""
        return self.rank == len(self.kept) and not self.shrinkage


def estimate(moments: Moments, shrinkage: Shrinkage, sample: Sample | None) -> Covariance:
    """Drop useless variables, and estimate S: classically, by ULDA or with shrinkage."""
    df = int(moments.df)
    varying = np.flatnonzero(moments.varies) if df else _NONE
    found = Covariance(_NONE, DenseMetric(np.zeros((0, 0))), 0)
    # With many variables, the first ν + 1 usually show that there are too few cases.
    for window in blocks(len(varying), 1, cells=max(df + 1, 64)):
        found = _without_shrinkage(moments, np.concatenate([found.kept, varying[window]]))
        if len(found.kept) > df:
            flat = varying[(moments.within.diagonal <= moments.rounding)[varying]]
            found = replace(found, kept=varying, separators=flat, too_few=True)
            break
    if shrinkage == "auto":
        shrinkage = "ledoit-wolf" if found.too_few else 0.0
    if not len(found.kept) or not (shrinkage or found.too_few):
        return found
    kept = moments.subset(found.kept)
    if shrinkage == "ledoit-wolf":
        shrinkage = _ledoit_wolf(kept, sample, found.kept)
    if not shrinkage:
        metric, rank = _in_span_of_cases(kept)
        return replace(found, metric=metric, rank=rank)
    return replace(found, metric=_shrunk(kept, shrinkage), shrinkage=shrinkage)


def estimate_each_group(
    moments: Moments, shrinkage: Shrinkage | Array, sample: Sample | None, variables: Array
) -> tuple[tuple[DenseMetric, ...], Array]:
    """Give each group's own metric and its shrinkage, which is NaN where there is none."""
    metrics = [DenseMetric(np.eye(moments.n_variables))] * len(moments.counts)
    amounts = np.full(len(metrics), np.nan)
    for code in np.flatnonzero(moments.counts > 1).tolist():
        own = moments.group(code)
        if not own.varies.all():
            continue
        if isinstance(shrinkage, str):
            amount = _ledoit_wolf(own, sample, variables, code)
        else:
            amount = np.broadcast_to(shrinkage, amounts.shape)[code]
        if amount:
            metrics[code], amounts[code] = _shrunk_matrix(own, amount), amount
        elif (metric := classical_metric(own)) is not None:
            metrics[code], amounts[code] = metric, 0
    return tuple(metrics), amounts


def classical_metric(moments: Moments) -> DenseMetric | None:
    """Give the metric of W/ν, or None if W is singular."""
    root, dependent = inverse_root(moments.matrix, moments.rounding)
    return None if dependent.any() else DenseMetric(root * np.sqrt(moments.df))


def _without_shrinkage(moments: Moments, variables: Array) -> Covariance:
    """Give the classical estimate or, if groups differ where W vanishes, the ULDA one."""
    within, rounding = moments.within.block(variables), moments.rounding[variables]
    root, dependent = inverse_root(within, rounding)
    if not dependent.any():
        return Covariance(variables, DenseMetric(root * np.sqrt(moments.df)), len(variables))

    # Each dependent variable, less its regression on the free ones, is constant within groups.
    free = ~dependent
    whitener = np.zeros((free.sum(), len(variables)))
    whitener[:, free] = inverse_root(within[free][:, free], rounding[free])[0]
    flat = np.eye(len(variables))[dependent] - within[dependent] @ whitener.T @ whitener
    between = moments.between[:, variables]
    least = TOLERANCE * moments.total[variables][dependent] + np.square(flat) @ rounding
    separating = _first_independent(between @ flat.T, least)

    # Scale those that separate by T, and make the free directions orthogonal to them in T.
    axes, triangle = np.linalg.qr(between @ flat[separating].T)
    flat = np.linalg.solve(triangle.T, flat[separating])
    whitener -= (whitener @ between.T @ axes) @ flat
    matrix = np.vstack([whitener, flat / np.sqrt(SEPARATING_VARIANCE)]) * np.sqrt(moments.df)
    separators = np.flatnonzero(dependent)[separating]
    kept = free.copy()
    kept[separators] = True
    metric = DenseMetric(matrix[:, kept])
    return Covariance(variables[kept], metric, len(whitener), variables[separators])


def _first_independent(columns: Array, least: Array) -> Array:
    """Find, in order, the columns whose squared distance from earlier ones exceeds `least`."""
    chosen: list[int] = []
    while len(new := np.flatnonzero(column_squares(columns) > least)):
        chosen.append(new[0])
        axis = columns[:, new[0]] / np.linalg.norm(columns[:, new[0]])
        columns = columns - np.outer(axis, axis @ columns)
    return np.array(chosen, np.intp)


def _in_span_of_cases(moments: Moments) -> tuple[DenseMetric, int]:
    """ULDA for more variables than cases: ignore directions in which T vanishes."""
    assert isinstance(moments.within, RowScatter | StoredScatter)
    scale = np.sqrt(moments.total)
    root = np.hstack([moments.between.T, moments.within.root()]) / scale[:, None]
    values, vectors = np.linalg.eigh(root.T @ root)
    spanned = values > 1e-13 * values[-1]
    within_part = vectors[len(moments.counts) :, spanned]
    shares, rotation = np.linalg.eigh(within_part.T @ within_part)
    free = shares > TOLERANCE
    axes = vectors[:, spanned] / values[spanned] @ rotation
    axes *= np.sqrt(moments.df / np.where(free, shares, SEPARATING_VARIANCE))
    return DenseMetric((root @ axes).T / scale), int(free.sum())


def _shrunk(moments: Moments, shrinkage: float) -> Metric:
    """Move the within-group correlations toward zero by this share."""
    if isinstance(moments.within, RowScatter):
        return ShrunkMetric(moments.within, _deviations(moments), max(shrinkage, TOLERANCE))
    return _shrunk_matrix(moments, shrinkage)


def _shrunk_matrix(moments: Moments, shrinkage: float) -> DenseMetric:
    deviations = _deviations(moments)
    correlations = moments.matrix / moments.df / np.outer(deviations, deviations)
    correlations *= 1 - max(shrinkage, TOLERANCE)
    np.fill_diagonal(correlations, 1)
    return DenseMetric(invert_lower(np.linalg.cholesky(correlations)) / deviations)


def _deviations(moments: Moments) -> Array:
    """Give within-group standard deviations, with ULDA's floor for a perfect separator."""
    squares = moments.within.diagonal
    squares = np.where(squares > moments.rounding, squares, SEPARATING_VARIANCE * moments.total)
    return np.asarray(np.sqrt(squares / moments.df))


def _ledoit_wolf(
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

    if isinstance(moments.within, RowScatter):
        norm = np.square(moments.within.case_spectrum[0]).sum()
    else:
        scale = np.sqrt(precision)
        norm = np.square(moments.matrix * scale * scale[:, None]).sum()
    sampling_error = sample.reduce(sum_fourth_powers, add) - norm / moments.n_cases
    spread = norm - np.count_nonzero(precision)
    # With one degree of freedom the formula sees no sampling error, though all is error.
    return float(sampling_error / spread) if 1e-12 * norm < sampling_error < spread else 1.0
