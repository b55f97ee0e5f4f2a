"""How the columns of result frames are headed and written in a summary."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from discrim.core.moments.moments import Moments
from discrim.render import Table

_COLUMNS = {
    "action": ("Action", "text"),
    "change": ("Change", "number"),
    "chi2": ("Chi2", "number"),
    "chi2_pvalue": ("p (chi2)", "pvalue"),
    "correlation": ("Canonical correlation", "rate"),
    "df": ("df", "count"),
    "df1": ("df1", "count"),
    "df2": ("df2", "count"),
    "distance": ("Squared distance", "number"),
    "eigenvalue": ("Eigenvalue", "number"),
    "F": ("F", "number"),
    "kurtosis_pvalue": ("p (kurtosis)", "pvalue"),
    "kurtosis_z": ("Kurtosis z", "rate"),
    "log_det": ("Log determinant", "rate"),
    "lower": ("95% lower", "rate"),
    "n_candidates": ("Candidates", "count"),
    "proportion": ("Proportion", "rate"),
    "pvalue": ("p", "pvalue"),
    "r2": ("R2", "rate"),
    "skewness_chi2": ("Skewness chi2", "number"),
    "skewness_df": ("df", "count"),
    "skewness_pvalue": ("p (skewness)", "pvalue"),
    "statistic": ("Statistic", "number"),
    "threshold": ("Threshold", "number"),
    "tolerance": ("Tolerance", "number"),
    "upper": ("95% upper", "rate"),
    "variable": ("Variable", "text"),
    "wilks": ("Wilks' lambda", "number"),
}


def table(title: str, frame: pd.DataFrame, note: str = "", **headings: str) -> Table:
    """Make a table of a result frame. Its ``reason`` column, if any, becomes the note."""
    reasons = [reason for reason in dict.fromkeys(frame.get("reason", ())) if reason]
    shown = [name for name in frame.columns if name in _COLUMNS]
    names = [headings.get(name, _COLUMNS[name][0]) for name in shown]
    formats: dict[Hashable, str] = {
        heading: _COLUMNS[name][1] for name, heading in zip(shown, names, strict=True)
    }
    if len(reasons) > 3:
        reasons = [*reasons[:3], "..."]
    note = " ".join([*reasons, note]).strip()
    return Table(title, frame[shown].set_axis(names, axis=1), formats, note)


def coefficient_decimals(moments: Moments) -> list[int]:
    """Give decimals for an intercept and each coefficient, so that no term is out by 0.0005."""
    deviations = np.sqrt(moments.total / moments.n_cases)
    sizes = np.abs(moments.center) + 3 * deviations
    decimals = np.ceil(np.log10(np.append(1, sizes))).astype(int) + 3
    # Like scales read best with the same decimals.
    if np.ptp(decimals) <= 2:
        decimals[:] = decimals.max()
    return list(decimals.tolist())


def mean_decimals(moments: Moments) -> list[int]:
    """Give decimals that show each mean to about a thousandth of its standard deviation."""
    return list((2 - np.floor(np.log10(moments.total / moments.n_cases) / 2)).astype(int).tolist())


def by_variable(title: str, frame: pd.DataFrame, decimals: list[int], note: str = "") -> Table:
    """Make a table with a row for each variable."""
    return Table(title, frame.rename_axis(index=None, columns=None), note=note, decimals=decimals)


def p_text(pvalue: float) -> str:
    """Write a p-value for a sentence, with its relation: "= .012" or "< .001"."""
    return "< .001" if pvalue < 0.001 else f"= {pvalue:.3f}".replace("0.", ".")


def plural(count: float, noun: str) -> str:
    """Write a count with its noun."""
    return f"1 {noun}" if count == 1 else f"{count:,.0f} {noun}s"


def decimal(value: float) -> str:
    """Write a quantity that cannot exceed 1 as APA style does, without its leading zero."""
    text = f"{value:.3g}" if 0 < value < 0.01 else f"{value:.2f}"
    return re.sub(r"\b0\.", ".", text)


def setting(value: float) -> str:
    """Write one of the caller's own probabilities in the same style, without rounding it away."""
    return (
        decimal(value)
        if round(value, 2) == round(value, 9)
        else re.sub(r"\b0\.", ".", f"{value:.4g}")
    )


def in_words(items: list[str], most: int = 12) -> str:
    """Join items as a sentence would."""
    if len(items) > most:
        items = [*items[: most - 2], f"{len(items) - most + 2:,} others"]
    return " and ".join(items) if len(items) < 3 else f"{', '.join(items[:-1])}, and {items[-1]}"
