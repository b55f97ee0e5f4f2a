"""Results for each case.

With no `data`, a method answers for the rows used in the fit, under their own index. With
`data`, it gives a row for each input row, which is missing if that case cannot be classified.
A Dask DataFrame, as training data or as `data`, gives a lazy Dask result.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from discrim.data.arguments import choice, number
from discrim.errors import DiscrimError, warn
from discrim.results.classifier import Cases, Classifier, DistanceLaw, labels, of_chosen
from discrim.results.fitted import Fitted
from discrim.samples.batches import batches

Method = Literal["chi2", "exact"]

NO_TYPICALITY = (
    "There are too few cases to estimate the covariance without shrinkage, so distances have no "
    "known law and typicality is undefined. Compare distances(), or use fewer variables."
)


class Casewise(Fitted):
    """Predictions, probabilities and distances."""

    def predict(
        self,
        data: Any = None,
        *,
        min_posterior: float | None = None,
        min_typicality: float | None = None,
    ) -> pd.Series:
        """Assign each case to the group of least expected cost.

        Parameters
        ----------
        data : DataFrame, mapping or Series, optional
            New cases, with at least the columns that the model uses. By default, the training
            rows.
        min_posterior, min_typicality : float, optional
            Leave a case unassigned if its posterior, or its exact typicality, for the chosen
            group is lower.

        Returns
        -------
        Series
            Labels, missing where a case is unassigned or has missing values.
        """
        classifier, law = self._classifier, None
        if min_posterior is not None:
            number("min_posterior", min_posterior)
        if min_typicality is not None:
            number("min_typicality", min_typicality)
            law = self._required_law()

        def answer(cases: Cases) -> pd.Series:
            codes = classifier.codes(cases)
            doubtful = np.zeros(len(codes), bool)
            if min_posterior is not None:
                doubtful |= of_chosen(classifier.posterior(cases), codes) < min_posterior
            if min_typicality is not None:
                doubtful |= classifier.typicality(cases, law, "exact", codes) < min_typicality
            codes[doubtful] = -1
            predicted = labels(classifier.groups, cases.spread(codes, -1))
            return pd.Series(predicted, cases.index.copy(), name="predicted", copy=False)

        return self._for_cases(data, answer)

    def posterior(self, data: Any = None) -> pd.DataFrame:
        """Give the probability of each group (columns) for each case (rows).

        Parameters
        ----------
        data : DataFrame, mapping or Series, optional
            New cases; by default the training rows.
        """
        own = self._classifier
        return self._for_cases(data, lambda cases: cases.frame(own.posterior(cases), own.groups))

    def distances(self, data: Any = None) -> pd.DataFrame:
        """Give the squared Mahalanobis distance from each case (rows) to each group (columns).

        Parameters
        ----------
        data : DataFrame, mapping or Series, optional
            New cases; by default the training rows.
        """
        own = self._classifier
        return self._for_cases(
            data, lambda cases: cases.frame(cases.apply(own.rule.distances), own.groups)
        )

    def typicality(self, data: Any = None, method: Method = "chi2") -> pd.DataFrame:
        """Give the probability that a member of each group lies farther out than each case.

        Parameters
        ----------
        data : DataFrame, mapping or Series, optional
            New cases; by default the training rows.
        method : {"chi2", "exact"}
            "chi2" treats the means and covariance as known, as Boedeker and Kearns do, and
            flags too many true members in small samples. "exact" is the finite-sample law.
        """
        choice("method", method, "chi2", "exact")
        own, law = self._classifier, self._law
        if law is None:
            warn(NO_TYPICALITY)
        return self._for_cases(
            data, lambda cases: cases.frame(own.typicality(cases, law, method), own.groups)
        )

    def cases(self, data: Any = None, method: Method = "chi2") -> pd.DataFrame:
        """Tabulate each case's groups, posteriors and typicalities.

        Parameters
        ----------
        data : DataFrame, mapping or Series, optional
            New cases; by default the training rows.
        method : {"chi2", "exact"}
            As for `typicality`.

        Returns
        -------
        DataFrame
            Columns ``observed`` (if known), ``predicted``, and ``posterior[group]`` and
            ``typicality[group]`` for each group.
        """
        choice("method", method, "chi2", "exact")
        own, law = self._classifier, self._law
        return self._for_cases(
            data, lambda cases: own.case_table(cases, law, method), observed=True
        )

    def outliers(
        self, level: float = 0.10, method: Method = "exact", *, data: Any = None
    ) -> pd.DataFrame:
        """Give the rows of `cases` whose typicality for the assigned group is below `level`.

        Parameters
        ----------
        level : float
            A probability, from 0 to 1.
        method : {"exact", "chi2"}
            As for `typicality`.
        data : DataFrame, optional
            New cases; by default the training rows.
        """
        number("level", level)
        choice("method", method, "chi2", "exact")
        own, law = self._classifier, self._required_law()

        def answer(cases: Cases) -> pd.DataFrame:
            atypical = own.typicality(cases, law, method, own.codes(cases)) < level
            return own.case_table(cases.only(atypical), law, method)

        return self._for_cases(data, answer, observed=True)

    def fence_riders(self, margin: float = 0.10, *, data: Any = None) -> pd.DataFrame:
        """Give the rows of `cases` whose two largest posteriors lie within `margin`.

        Parameters
        ----------
        margin : float
            A difference of probabilities, from 0 to 1.
        data : DataFrame, optional
            New cases; by default the training rows.
        """
        number("margin", margin)
        own, law = self._classifier, self._law

        def answer(cases: Cases) -> pd.DataFrame:
            second, first = np.sort(own.posterior(cases), axis=0)[-2:]
            close = first - second <= margin
            return own.case_table(cases.only(close), law, "chi2")

        return self._for_cases(data, answer, observed=True)

    @cached_property
    def _classifier(self) -> Classifier:
        training, fit = self._training, self._fit
        return Classifier(
            training.design,
            fit.variables,
            training.response,
            training.groups,
            fit.rule,
            self._learner.costs,
        )

    @cached_property
    def _law(self) -> DistanceLaw | None:
        if (fit := self._unshrunk) is None:
            return None
        counts = fit.moments.counts
        if self._learner.quadratic:
            return DistanceLaw(fit.rule, len(fit.variables), counts, counts - 1)
        dfs = np.full(len(counts), fit.moments.df)
        return DistanceLaw(fit.rule, fit.covariance.rank, counts, dfs)

    def _required_law(self) -> DistanceLaw:
        if self._law is None:
            raise DiscrimError(NO_TYPICALITY)
        return self._law

    def _for_cases(
        self, data: Any, answer: Callable[[Cases], Any], *, observed: bool = False
    ) -> Any:
        own = self._classifier
        if data is not None:
            return batches(data).map(lambda part: answer(own.new_cases(part, observed=observed)))
        return self._training.sample.map(
            "An answer for the training cases",
            lambda rows, index, _: answer(own.training_cases(rows, index)),
        )

    def _training_cases(self, purpose: str) -> Cases:
        self._rows(purpose)
        return self._training.sample.map(
            purpose, lambda rows, index, _: self._classifier.training_cases(rows, index)
        )
