"""The three models: they read the data, check the options and call the core."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

import numpy as np

from discrim.core.arrays import Array
from discrim.core.moments.moments import Moments, moments_of
from discrim.core.moments.rows import Rows
from discrim.core.rules.covariance import Shrinkage
from discrim.core.rules.method import Fit, Learner
from discrim.core.selection.entry_tests import Criterion
from discrim.core.selection.stepwise import Direction, SelectionOptions, Threshold
from discrim.data.arguments import read_costs, read_priors, read_shrinkage
from discrim.data.missing import Missing
from discrim.errors import DiscrimError, show, warn
from discrim.limits import MAX_MATRIX_SIDE, refuse_above
from discrim.models import refusals as feasibility
from discrim.models.selection_options import find_included, read_selection
from discrim.results.linear import LinearResults
from discrim.results.quadratic import QuadraticResults
from discrim.results.stepwise import StepwiseResults
from discrim.samples import from_moments as published
from discrim.samples.reading import read_arrays, read_formula
from discrim.samples.training import Request, Training


class Model:
    """Data, priors and costs, ready to be fitted any number of times.

    A model is immutable and keeps its own copy of the data.

    Parameters
    ----------
    endog : array-like
        Each case's group. Groups keep a Categorical's order, and are otherwise sorted.
    exog : DataFrame or 2-D array
        The predictors. An array's columns are named ``x1``, ``x2``, ….
    priors : {"proportional", "equal"}, mapping or sequence
        A mapping or Series is matched by label; a sequence is in group order. They are rescaled
        to sum to 1.
    costs : matrix or mapping, optional
        Rows are true groups and columns predicted ones, matched by label if they have labels.
        A mapping gives the cost of missing a member of each group.
    missing : {"drop", "raise", "impute"} or Impute
        What to do with rows that lack a predictor. Rows that lack a group are never used.
    freq_weights : column name or array, optional
        How many cases each row stands for.
    """

    _every_level: ClassVar[bool] = False
    _training: Training
    _priors: Array | None
    _costs: Array | None

    def __init__(
        self,
        endog: Any,
        exog: Any,
        *,
        priors: Any = "proportional",
        costs: Any = None,
        missing: Missing = "drop",
        freq_weights: Any = None,
    ) -> None:
        request = Request(missing, freq_weights, self._every_level)
        self._set_up(read_arrays(endog, exog, request), priors, costs)

    @classmethod
    def from_formula(
        cls,
        formula: str,
        data: Any,
        *,
        namespace: Mapping[str, Any] | None = None,
        priors: Any = "proportional",
        costs: Any = None,
        missing: Missing = "drop",
        freq_weights: Any = None,
    ) -> Self:
        """Make a model from a formula such as ``"species ~ ."``.

        Parameters
        ----------
        formula : str
            patsy's language, with ``.`` for all other columns, and column names as they stand or
            between backticks.
        data : pandas or Dask DataFrame
            The groups and the predictors.
        namespace : mapping, optional
            Extra functions and constants for the formula. Your other variables are not visible.

        Notes
        -----
        `priors`, `costs`, `missing` and `freq_weights` are as for the class.
        """
        request = Request(
            missing, freq_weights, cls._every_level, {} if namespace is None else namespace
        )
        return cls.__new__(cls)._set_up(read_formula(formula, data, request), priors, costs)

    @classmethod
    def from_moments(
        cls,
        counts: Any,
        means: Any,
        covariances: Any,
        *,
        priors: Any = "proportional",
        costs: Any = None,
    ) -> Self:
        """Make a model from the figures that a paper prints.

        Parameters
        ----------
        counts : Series or mapping
            Each group's size.
        means : DataFrame
            Groups × variables.
        covariances : mapping or matrix
            Each group's covariance (divisor n − 1), or one pooled covariance (divisor N − J).
            A matrix may give one triangle and leave the other missing.

        Notes
        -----
        `priors` and `costs` are as for the class.
        """
        known, moments = published.from_moments(counts, means, covariances)
        model = cls.__new__(cls)._set_up(known, priors, costs)
        vars(model)["_known_moments"] = moments
        return model

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"A {type(self).__name__} is immutable. Make a new one instead.")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __repr__(self) -> str:
        known = self._training
        return (
            f"<{type(self).__name__}: {len(known.groups)} groups of {show(known.response.name)}, "
            f"{len(known.design.names):,} columns; call .fit()>"
        )

    def _set_up(self, known: Training, priors: Any, costs: Any) -> Self:
        vars(self).update(
            _training=known,
            _priors=read_priors(priors, known.groups),
            _costs=read_costs(costs, known.groups),
        )
        return self

    def _fit(
        self,
        shrinkage: Shrinkage = 0.0,
        selection: SelectionOptions | None = None,
        quadratic: bool = False,
    ) -> tuple[Training, Learner, Moments, Fit]:
        sample, p = self._training.sample.cases, len(self._training.design.names)
        learner = Learner(np.zeros(0), self._costs, shrinkage, selection, quadratic)
        if sample is not None and "_known_moments" not in vars(self):
            form = learner.form(sample, p)
            feasibility.refuse_large_matrices(self._training, learner, form)
            vars(self)["_known_moments"] = moments_of(sample, form)
        moments: Moments = vars(self)["_known_moments"]
        priors = moments.counts / moments.n_cases if self._priors is None else self._priors
        learner = replace(learner, priors=priors)
        if quadratic and moments.group_within is None:
            raise DiscrimError(
                "QuadraticDA needs each group's own covariance. Give them as a mapping by group."
            )
        fit = learner.fit(moments, sample)
        if selection is not None:
            feasibility.refuse_impossible_start(self._training, moments, fit, selection)
        if not len(fit.variables):
            cause = "No variable was selected"
            if not moments.varies.any():
                cause = "Every predictor is constant"
            basis = "priors" if self._costs is None else "priors and costs"
            warn(
                f"{cause}, so the model classifies by the {basis} alone. "
                "See summary() for the reason."
            )
        return self._training, learner, moments, fit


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
        return LinearResults(*self._fit(read_shrinkage(shrinkage, "auto", "ledoit-wolf")))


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
        amount = read_shrinkage(shrinkage, "ledoit-wolf")
        known, learner, moments, fit = self._fit(amount, quadratic=True)
        feasibility.refuse_singular_groups(known, fit)
        return QuadraticResults(known, learner, moments, fit)


class StepwiseDA(Model):
    """Variable selection, then linear discriminant analysis. See `Model` for the arguments.

    Every level of a categorical predictor is a candidate of its own, so that the result does not
    depend on the order of the levels.

    Examples
    --------
    >>> from discrim import StepwiseDA, datasets
    >>> res = StepwiseDA.from_formula("Species ~ .", datasets.load_iris()).fit()
    >>> res.variables
    ['Petal.Length', 'Sepal.Width', 'Petal.Width']
    """

    _every_level = True

    def fit(
        self,
        criterion: Criterion = "pillai",
        alpha: float = 0.1,
        correction: bool = True,
        threshold: Threshold = "exact",
        *,
        direction: Direction = "forward",
        alpha_remove: float | None = None,
        f_enter: float | None = None,
        f_remove: float | None = None,
        include: Sequence[str] | str = (),
        max_variables: int | None = None,
        tolerance: float = 1e-10,
        seed: int = 0,
        n_permutations: int = 999,
    ) -> StepwiseResults:
        """Select variables, and fit the linear rule to them.

        Parameters
        ----------
        criterion : {"pillai", "wilks"}
            Pillai's trace goes on when one group is separated perfectly; Wilks' lambda cannot.
        alpha : float
            The level of the test to enter. With `correction`, the chance that any noise enters.
        correction : bool
            Whether to allow for taking the best of many candidates.
        threshold : {"exact", "folda", "permutation"}
            "exact" holds `alpha` at every step for normal candidates. "folda" is that package's
            rule for Pillai's trace. "permutation" also holds for skewed and rare candidates.
        direction : {"forward", "backward", "both"}
            "both" tries a removal before each entry.
        alpha_remove : float, optional
            The level at which a variable stays; by default `alpha`. With "both", it cannot be
            stricter.
        f_enter, f_remove : float, optional
            Test by these values of the partial F instead. Either defaults to the other.
        include : names
            Variables, or whole terms, to put in first and never remove.
        max_variables : int, optional
            The most variables that the model may have, counting those in `include`.
        tolerance : float
            The least share of a candidate's variance that the model must leave unexplained.
        seed : int
            For ``threshold="permutation"``.
        n_permutations : int
            How many shuffles that threshold takes at each step.
        """
        options = read_selection(
            criterion=criterion,
            alpha=alpha,
            correction=correction,
            threshold=threshold,
            direction=direction,
            alpha_remove=alpha_remove,
            f_enter=f_enter,
            f_remove=f_remove,
            include=find_included(self._training.design, include),
            max_variables=max_variables,
            tolerance=tolerance,
            seed=seed,
            n_permutations=n_permutations,
        )
        if threshold == "permutation" and not isinstance(self._training.sample.cases, Rows):
            raise DiscrimError(
                'threshold="permutation" needs the rows in a pandas frame. Use "exact" here.'
            )
        if direction == "backward":
            p = len(self._training.design.names)
            refuse_above(
                p, MAX_MATRIX_SIDE, "variables in the starting model", "Select forward instead."
            )
        return StepwiseResults(*self._fit(selection=options))
