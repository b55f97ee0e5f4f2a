"""Boedeker and Kearns's checks of normality and equal covariances, with a plain verdict."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from discrim.core.arrays import Array
from discrim.core.inference import assumptions as checks
from discrim.core.inference.assumptions import BoxM
from discrim.core.moments.moments import Moments, accumulate, merge
from discrim.core.moments.rows import Rows, Sample
from discrim.core.rules.covariance import classical_metric, estimate_each_group
from discrim.core.rules.method import Fit
from discrim.core.rules.rules import QuadraticRule
from discrim.errors import listing, show
from discrim.limits import MAX_GROUP_MATRIX_CELLS, MAX_MARDIA_OPERATIONS
from discrim.render import Summary, Table
from discrim.results.headings import p_text, plural, table

# Boedeker and Kearns (2019) judge Box's M strictly, because it is so sensitive.
MARDIA_LEVEL, BOX_LEVEL = 0.05, 0.001
_MARDIA_COLUMNS = (
    "skewness",
    "skewness_chi2",
    "skewness_df",
    "skewness_pvalue",
    "kurtosis",
    "kurtosis_z",
    "kurtosis_pvalue",
)


@dataclass(frozen=True, repr=False, eq=False)
class Assumptions:
    """Checks of the model's variables. A check that cannot be computed has a ``reason``.

    Attributes
    ----------
    box_m : BoxM
        The test that the groups share one covariance.
    pooled_log_det : float
        The log determinant of the pooled covariance.
    """

    _mardia: pd.DataFrame
    _log_determinants: pd.DataFrame
    box_m: BoxM
    pooled_log_det: float
    _quadratic: bool
    _rule: QuadraticRule | None = None

    @property
    def mardia(self) -> pd.DataFrame:
        """Mardia's skewness (b₁, its χ²) and kurtosis (b₂, its z) tests in each group."""
        return self._mardia.copy()

    @property
    def log_determinants(self) -> pd.DataFrame:
        """Each group's log determinant of covariance, with its 95% interval."""
        return self._log_determinants.copy()

    @property
    def verdict(self) -> str:
        """What the checks say, by the criteria of Boedeker and Kearns (2019)."""
        return f"{self._on_normality()} {self._on_covariances()}"

    def summary(self) -> Summary:
        """Tabulate the checks, and give the verdict."""
        return Summary("Assumption checks", blocks=self._blocks())

    def __repr__(self) -> str:
        return f"<Assumptions: {self.verdict}>"

    def _blocks(self) -> list[Table | str]:
        box = self.box_m
        note = f"Box's M is not computed. {box.reason}"
        if not box.reason:
            note = (
                f"Pooled: {self.pooled_log_det:.3f}. Box's M = {box.m:.2f}; chi2({box.df:.0f}) = "
                f"{box.chi2:.2f}, p {p_text(box.pvalue)}; F({box.df1:.0f}, {box.df2:.1f}) = "
                f"{box.f:.3f}, p {p_text(box.f_pvalue)}."
            )
        return [
            table("Mardia's tests of multivariate normality", self._mardia),
            table(
                "Log determinants of the covariances",
                self._log_determinants.drop(columns="reason"),
                note,
            ),
            self.verdict,
        ]

    def _on_normality(self) -> str:
        least = self._mardia[["skewness_pvalue", "kurtosis_pvalue"]].min(axis=1)
        doubtful, untested = least.index[least < MARDIA_LEVEL], least.index[least.isna()]
        if len(untested) == len(least):
            return "Normality could not be tested."
        rest = f" It could not be tested in {listing(untested)}." if len(untested) else ""
        if not len(doubtful):
            return f"Normality is tenable: no Mardia test has p < .05.{rest}"
        return (
            f"Normality is doubtful in {listing(doubtful)} (Mardia p < .05), "
            "so treat posteriors and typicalities as approximate; "
            f"cross-validated hit rates do not assume it.{rest}"
        )

    def _on_covariances(self) -> str:
        if self.box_m.reason:
            return "Equality of the covariances could not be tested."
        limits = self._log_determinants
        overlap = limits["lower"].max() <= limits["upper"].min()
        found = (
            f"Box's M has p {p_text(self.box_m.pvalue)} against a criterion of .001, and the "
            f"intervals of the log determinants {'overlap' if overlap else 'do not all overlap'}."
        )
        if self.box_m.pvalue >= BOX_LEVEL and overlap:
            return f"Equal covariances are tenable: {found}"
        advice = "" if self._quadratic else " Compare the cross-validated hit rate of QuadraticDA."
        state = "differ" if self.box_m.pvalue < BOX_LEVEL else "may differ"
        return f"The covariances {state}: {found}{advice}"


def check(fit: Fit, sample: Sample | None, groups: pd.Index) -> Assumptions:
    """Run every check that the data allow."""
    counts, p = fit.moments.counts, len(fit.variables)
    reasons = np.full(len(groups), "", object)
    for code in np.flatnonzero(counts <= p).tolist():
        reasons[code] = (
            f"{show(groups[code])} has {plural(counts[code], 'case')}, too few for "
            f"{plural(p, 'variable')}."
        )
    moments, rule, log_dets = fit.moments, None, np.full(len(groups), np.nan)
    if not p:
        reasons[:] = "The model has no variables."
    elif moments.group_within is None and sample is None:
        reasons[reasons == ""] = "Only the pooled covariance is known, not each group's own."
    elif len(groups) * p**2 > MAX_GROUP_MATRIX_CELLS:
        reasons[reasons == ""] = (
            f"A covariance matrix for each group would exceed {MAX_GROUP_MATRIX_CELLS:,} cells."
        )
    elif (reasons == "").any():
        rule = _each_group(fit, sample)
        for code in np.flatnonzero((reasons == "") & np.isinf(rule.log_priors)).tolist():
            reasons[code] = (
                f"In {show(groups[code])} a variable is constant, or follows from the others."
            )
        log_dets = np.where(reasons == "", rule.log_dets, np.nan)

    lower, upper = checks.log_det_limits(log_dets, counts, p, 0.95)
    limits = pd.DataFrame(
        {"log_det": log_dets, "lower": lower, "upper": upper, "reason": reasons}, groups
    )
    pooled = np.nan if rule is None else _pooled_log_det(moments)
    box = BoxM(reason=_first_few(reasons))
    if not box.reason:
        box = checks.box_m(log_dets, pooled, counts, p)
    mardia = _mardia(fit, sample, rule, groups, reasons.copy())
    return Assumptions(mardia, limits, box, pooled, fit.group_shrinkage is not None, rule)


def _each_group(fit: Fit, sample: Sample | None) -> QuadraticRule:
    moments, variables = fit.moments, fit.variables
    if moments.group_within is None and sample is not None:
        moments = sample.reduce(lambda rows, _: accumulate(rows.only(variables), "by_group"), merge)
    metrics, amounts = estimate_each_group(moments, 0.0, None, variables)
    return QuadraticRule(moments.origin, moments.means, metrics, np.where(amounts == 0, 0, -np.inf))


def _pooled_log_det(moments: Moments) -> float:
    metric = classical_metric(moments)
    return np.nan if metric is None else metric.log_det


def _mardia(
    fit: Fit, sample: Sample | None, rule: QuadraticRule | None, groups: pd.Index, reasons: Array
) -> pd.DataFrame:
    counts, p = fit.moments.counts, len(fit.variables)
    pairs = counts**2 * p if isinstance(sample, Rows) else np.inf
    for code in np.flatnonzero((reasons == "") & (counts == p + 1)).tolist():
        reasons[code] = f"{show(groups[code])} has only one case more than there are variables."
    if sample is None:
        reasons[reasons == ""] = "Mardia's tests need the training rows."
    elif np.minimum(counts * p**3 / 3, pairs).sum() > MAX_MARDIA_OPERATIONS:
        reasons[reasons == ""] = (
            "Mardia's tests would take too long at this size; run them on a sample."
        )
    tests = pd.DataFrame(np.nan, groups, list(_MARDIA_COLUMNS))
    if sample is not None and rule is not None and len(tested := np.flatnonzero(reasons == "")):
        found = checks.mardia(sample, fit.variables, rule, counts, tested)
        tests.iloc[tested] = np.column_stack([found[name] for name in tests.columns])
    return tests.assign(reason=reasons)


def _first_few(reasons: Array) -> str:
    return " ".join([reason for reason in dict.fromkeys(reasons) if reason][:3])
