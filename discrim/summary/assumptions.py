"""The assumption checks as tables, with a plain verdict."""

from discrim.analysis.assumptions import Checks
from discrim.errors import listing
from discrim.summary.section import Blocks
from discrim.summary.tables import table
from discrim.summary.words import p_text

# Boedeker and Kearns (2019) judge Box's M strictly, because it is so sensitive.
MARDIA_LEVEL, BOX_LEVEL = 0.05, 0.001


def verdict(checks: Checks) -> str:
    """Say what the checks found."""
    return f"{_on_normality(checks)} {_on_covariances(checks)}"


def blocks(checks: Checks) -> Blocks:
    """Tabulate the checks, and give the verdict."""
    box = checks.box_m
    note = f"Box's M is not computed. {box.reason}"
    if not box.reason:
        note = (
            f"Pooled: {checks.pooled_log_det:.3f}. Box's M = {box.m:.2f}; chi2({box.df:.0f}) = "
            f"{box.chi2:.2f}, p {p_text(box.pvalue)}; F({box.df1:.0f}, {box.df2:.1f}) = "
            f"{box.f:.3f}, p {p_text(box.f_pvalue)}."
        )
    return [
        table("Mardia's tests of multivariate normality", checks.mardia),
        table(
            "Log determinants of the covariances",
            checks.log_determinants.drop(columns="reason"),
            note,
        ),
        verdict(checks),
    ]


def _on_normality(checks: Checks) -> str:
    least = checks.mardia[["skewness_pvalue", "kurtosis_pvalue"]].min(axis=1)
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


def _on_covariances(checks: Checks) -> str:
    if checks.box_m.reason:
        return "Equality of the covariances could not be tested."
    limits = checks.log_determinants
    overlap = limits["lower"].max() <= limits["upper"].min()
    found = (
        f"Box's M has p {p_text(checks.box_m.pvalue)} against a criterion of .001, and the "
        f"intervals of the log determinants {'overlap' if overlap else 'do not all overlap'}."
    )
    if checks.box_m.pvalue >= BOX_LEVEL and overlap:
        return f"Equal covariances are tenable: {found}"
    advice = (
        ""
        if checks.has_own_covariances
        else " Compare the cross-validated hit rate of QuadraticDA."
    )
    state = "differ" if checks.box_m.pvalue < BOX_LEVEL else "may differ"
    return f"The covariances {state}: {found}{advice}"
