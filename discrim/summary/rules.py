"""What a summary says of a linear rule, and of a quadratic one."""

from contextlib import suppress

import pandas as pd

from discrim.analysis.functions import classification_functions
from discrim.analysis.selection import has_selected
from discrim.core.rules.fit import QuadraticFit
from discrim.errors import DiscrimError
from discrim.render import Table
from discrim.summary.equation import equation
from discrim.summary.section import MOST_GROUPS_ON_SCREEN, Blocks, Section, Subject
from discrim.summary.tables import by_variable, coefficient_decimals
from discrim.summary.words import decimal


class Functions(Section):
    """The linear classification functions."""

    def blocks(self, subject: Subject) -> Blocks:
        state, blocks = subject.state, Blocks()
        n_groups, p = len(state.priors), len(state.fit.variables)
        if subject.full or (n_groups <= MOST_GROUPS_ON_SCREEN and p < 60):
            lcf, decimals = classification_functions(state), coefficient_decimals(state.fit.moments)
            note = "The intercepts include the log priors."
            blocks.append(by_variable("Linear classification functions", lcf, decimals, note))
        else:
            blocks.append("The classification functions are too many to show here; see .lcf.")
        if n_groups == 2 and p <= 10:
            with suppress(DiscrimError):
                blocks.append(f"As one function: {equation(state)}")
        return blocks

    def notes(self, subject: Subject) -> list[str]:
        state, covariance = subject.state, subject.state.fit.covariance
        n, p = subject.results.nobs, len(state.fit.variables)
        if covariance.too_few:
            remedy = (
                "Without shrinkage the rule fits the training cases perfectly, "
                "and is overconfident."
            )
            if covariance.shrinkage:
                remedy = (
                    f"The within-group correlations are shrunk toward zero by "
                    f"{covariance.shrinkage:.3f}, and there are no typicalities or "
                    "multivariate tests."
                )
            return [
                f"{n:,} cases are too few to estimate the covariance of {p:,} variables. {remedy}"
            ]
        # Selection is already the remedy, and takes no shrinkage.
        if 2 * p > state.moments.df and not (covariance.shrinkage or has_selected(state)):
            return [
                f"{n:,} cases estimate the covariance of {p:,} variables poorly. "
                'Compare the hit rate of fit(shrinkage="ledoit-wolf").'
            ]
        return []

    def sentences(self, subject: Subject) -> str:
        amount = subject.state.fit.covariance.shrinkage
        return (
            f"Within-group correlations were shrunk toward zero by {decimal(amount)}. "
            if amount
            else ""
        )


class Covariances(Section):
    """The groups' own covariances."""

    def blocks(self, subject: Subject) -> Blocks:
        res, log_dets = subject.results, _quadratic(subject).rule.log_dets
        groups = {"Cases": res.counts, "Prior": res.priors, "Log determinant": log_dets}
        return [Table("Group covariances", pd.DataFrame(groups), "rate")]

    def sentences(self, subject: Subject) -> str:
        shrunk = (
            ", with correlations shrunk toward zero" if _quadratic(subject).shrinkage.any() else ""
        )
        return f"Each group had its own covariance matrix{shrunk}. "


def _quadratic(subject: Subject) -> QuadraticFit:
    assert isinstance(subject.state.fit, QuadraticFit)
    return subject.state.fit
