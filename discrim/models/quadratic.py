"""The model with a covariance for each group."""

from typing import Literal

import numpy as np

from discrim.analysis.state import State
from discrim.core.methods.quadratic import Quadratic
from discrim.core.rules.fit import QuadraticFit
from discrim.data.arguments import read_shrinkage
from discrim.errors import DiscrimError, listing, show
from discrim.models.base import Model
from discrim.results.quadratic import QuadraticResults


class QuadraticDA(Model):
    """Discriminant analysis with a covariance for each group. See `Model` for the arguments."""

    def fit(self, shrinkage: Literal["ledoit-wolf"] | float = 0) -> QuadraticResults:
        """Fit the quadratic rule.

        Parameters
        ----------
        shrinkage : float or "ledoit-wolf"
            How far to move each group's correlations toward zero, from 0 to 1. Without it, every
            group needs more cases than there are variables.
        """
        method = Quadratic(read_shrinkage(shrinkage, "ledoit-wolf"))
        return QuadraticResults(self._fit(method, _refuse_singular_groups))


def _refuse_singular_groups(state: State) -> None:
    """Refuse a quadratic rule that has no covariance for some group."""
    known, fit = state.training, state.fit
    assert isinstance(fit, QuadraticFit)
    for code in np.flatnonzero(np.isnan(fit.shrinkage)).tolist():
        own, names = fit.moments.group(code), np.array(known.design.names)[fit.variables]
        size = int(own.n_cases)
        fault = f"its {size} cases are too few for {len(names)} variables"
        advice = 'Use LinearDA, fewer variables, or shrinkage="ledoit-wolf".'
        if size < 2:
            fault, advice = "it has one case", "Merge or drop that group, or use LinearDA."
        elif not own.varies.all():
            fault = f"{listing(names[~own.varies])} is constant in it"
            advice = "Leave that variable out, or use LinearDA."
        elif size > len(names):
            fault = "some variable follows from the others in it"
        raise DiscrimError(
            f"The covariance of the group {show(known.groups[code])} is singular: {fault}. {advice}"
        )
