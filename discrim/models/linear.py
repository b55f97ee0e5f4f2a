"""The model with one covariance, on all the variables."""

from typing import Literal

from discrim.core.methods.linear import Linear
from discrim.data.arguments import read_shrinkage
from discrim.models.base import Model
from discrim.results.linear import LinearResults


class LinearDA(Model):
    """Linear discriminant analysis on all the variables. See `Model` for the arguments.

    Examples
    --------
    >>> from discrim import LinearDA, datasets
    >>> res = LinearDA.from_formula("Species ~ .", datasets.load_iris()).fit()
    >>> res.cross_validate("loo").hit_rate
    0.98
    """

    def fit(self, shrinkage: Literal["auto", "ledoit-wolf"] | float = "auto") -> LinearResults:
        """Fit the linear rule. Constant and collinear columns are dropped and named.

        Parameters
        ----------
        shrinkage : "auto", "ledoit-wolf" or float
            How far to move the within-group correlations toward zero, from 0 to 1. "auto" uses
            Ledoit and Wolf's amount if the cases are too few to estimate the covariance at all,
            and otherwise none.
        """
        return LinearResults(self._fit(Linear(read_shrinkage(shrinkage, "auto", "ledoit-wolf"))))
