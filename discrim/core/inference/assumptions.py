"""Checks of multivariate normality and of equal covariances."""

from dataclasses import dataclass
from operator import add
from typing import Any

import numpy as np
from scipy.special import chdtrc, digamma, fdtrc, ndtr, ndtri

from discrim.core.arrays import Array, blocks, column_squares
from discrim.core.moments.rows import Rows, Sample
from discrim.core.rules.rules import QuadraticRule


@dataclass(frozen=True)
class BoxM:
    """Box's test that the groups share one covariance matrix.

    Attributes
    ----------
    m : float
        The statistic itself.
    chi2, df, pvalue : float
        Its χ² approximation. Boedeker and Kearns print this χ² as "M".
    f, df1, df2, f_pvalue : float
        Its F approximation, which SPSS prints.
    reason : str
        Why the test could not be computed, in which case the numbers are NaN.
    """

    m: float = np.nan
    chi2: float = np.nan
    df: float = np.nan
    pvalue: float = np.nan
    f: float = np.nan
    df1: float = np.nan
    df2: float = np.nan
    f_pvalue: float = np.nan
    reason: str = ""

    def __repr__(self) -> str:
        found = f"M = {self.m:.2f}, chi2({self.df:.0f}) = {self.chi2:.2f}, p = {self.pvalue:.3g}"
        return f"<BoxM: {self.reason or found}>"


def box_m(log_dets: Array, pooled_log_det: float, counts: Array, p: int) -> BoxM:
    """Compute Box's (1949) M and both of its approximations."""
    dfs, n_contrasts = counts - 1, len(counts) - 1
    m = max(dfs.sum() * pooled_log_det - dfs @ log_dets, 0)
    a1 = ((1 / dfs).sum() - 1 / dfs.sum()) * (2 * p**2 + 3 * p - 1) / (6 * (p + 1) * n_contrasts)
    a2 = ((1 / dfs**2).sum() - 1 / dfs.sum() ** 2) * (p - 1) * (p + 2) / (6 * n_contrasts)
    df1 = n_contrasts * p * (p + 1) / 2
    df2 = (df1 + 2) / abs(a2 - a1**2)
    if a2 > a1**2:
        f = m * (1 - a1 - df1 / df2) / df1
    else:
        room = df2 / (1 - a1 + 2 / df2) - m
        f = df2 * m / (df1 * room) if room > 0 else np.inf
    chi2 = (1 - a1) * m
    return BoxM(
        m=float(m),
        chi2=float(chi2),
        df=df1,
        pvalue=float(chdtrc(df1, chi2)),
        f=float(f),
        df1=df1,
        df2=float(df2),
        f_pvalue=float(fdtrc(df1, df2, f)),
    )


def log_det_limits(log_dets: Array, counts: Array, p: int, level: float) -> tuple[Array, Array]:
    """Give Cai, Liang and Zhou's (2015) interval for each log determinant."""
    dfs = np.maximum(counts[:, None] - np.arange(p), 1)
    bias = (digamma(dfs / 2) - np.log(counts / 2)[:, None]).sum(axis=1)
    margin = ndtri((1 + level) / 2) * np.sqrt((2 / dfs).sum(axis=1))
    return log_dets - bias - margin, log_dets - bias + margin


def mardia(
    sample: Sample, variables: Array, rule: QuadraticRule, counts: Array, groups: Array
) -> dict[str, Array]:
    """Compute Mardia's (1970) skewness and kurtosis tests in each of these groups."""
    p, n = len(variables), counts[groups]

    def power_sums(rows: Rows, _: int) -> list[tuple[Any, ...]]:
        sums = []
        for code in groups:
            members = np.flatnonzero(rows.codes == code)
            z = rule.whiten(rows.x[variables[:, None], members], code)
            weights = rows.frequencies[members]
            # Few cases in many variables are cheaper in pairs, if all are at hand.
            in_pairs = sample.in_memory and 3 * len(members) < p * p
            cubes = _cubed_products(z, weights) if in_pairs else _third_moments(z, weights)
            sums.append((cubes, weights @ column_squares(z) ** 2))
        return sums

    sums = sample.reduce(
        power_sums, lambda a, b: [tuple(map(add, *pair)) for pair in zip(a, b, strict=True)]
    )
    # Mardia's covariance divides by n, and the rule's by n − 1.
    rescale = n / (n - 1)
    b1 = np.array([np.sum(np.square(cubes)) for cubes, _ in sums]) * rescale**3 / n**2
    b2 = np.array([fourth for _, fourth in sums]) * rescale**2 / n
    with np.errstate(divide="ignore", invalid="ignore"):
        small_sample = (p + 1) * (n + 1) * (n + 3) / (n * ((n + 1) * (p + 1) - 6))
    chi2 = n * b1 / 6 * np.where(n < 20, small_sample, 1)
    df = np.full(len(n), p * (p + 1) * (p + 2) // 6)
    z = (b2 - p * (p + 2)) / np.sqrt(8 * p * (p + 2) / n)
    return {
        "skewness": b1,
        "skewness_chi2": chi2,
        "skewness_df": df,
        "skewness_pvalue": chdtrc(df, chi2),
        "kurtosis": b2,
        "kurtosis_z": z,
        "kurtosis_pvalue": 2 * ndtr(-np.abs(z)),
    }


def _cubed_products(z: Array, weights: Array) -> Array:
    """Give the root of Σ (z_i · z_j)³, a strip of pairs at a time."""
    total = 0.0
    for strip in blocks(len(weights), len(weights), least=64):
        products = z[:, strip].T @ z
        total += weights[strip] @ (products * products * products) @ weights
    return np.sqrt([max(total, 0)])


def _third_moments(z: Array, weights: Array) -> Array:
    """Give sums Σ z_a z_b z_c, scaled so that their squares add up to Σ (z_i · z_j)³."""
    parts = []
    for first in range(len(z)):
        # Only triples whose smallest index is `first`; each stands for its rearrangements.
        rest = z[first:]
        sums = np.zeros((len(rest), len(rest)))
        for cases in blocks(len(weights), len(rest), least=256):
            sums += (rest[:, cases] * (rest[0, cases] * weights[cases])) @ rest[:, cases].T
        arrangements = np.full(sums.shape, 3.0)
        arrangements[0], arrangements[:, 0], arrangements[0, 0] = 1.5, 1.5, 1
        parts.append((sums * np.sqrt(arrangements)).ravel())
    return np.concatenate(parts)
