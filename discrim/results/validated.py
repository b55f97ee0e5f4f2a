"""Hit rates: on the training cases, on a hold-out set, and by cross-validation."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import add
from typing import Any, Literal

import numpy as np
import pandas as pd

from discrim.core.arrays import Array
from discrim.core.moments.rows import Rows
from discrim.core.validation.cross_validation import Validator
from discrim.core.validation.folds import Clustered, Scheme, Stratified
from discrim.core.validation.held_out import Tally
from discrim.data.arguments import whole_number
from discrim.data.frames import Columns, as_vector
from discrim.data.rows_used import wanted_rows
from discrim.errors import DiscrimError, show, warn
from discrim.formula.response import read_labels
from discrim.limits import MAX_RESAMPLES
from discrim.progress import progress
from discrim.results.casewise import Casewise
from discrim.results.classification import (
    RESUBSTITUTION,
    Classification,
    CrossValidation,
    PermutationResult,
)
from discrim.results.classifier import Cases, Classifier
from discrim.samples.batches import is_dask
from discrim.samples.partitions import Partitions, reduce_parts

FOLDS, REPEATS = 10, 20
_SUMMARY_SECONDS = 1  # a summary makes as many repeats as should take this long
_NO_INDEX = pd.RangeIndex(0)


@dataclass(frozen=True)
class _Plan:
    """How to hold cases out; without a scheme, one at a time."""

    scheme: Scheme | None
    name: str
    clusters: Array | None = None

    def run(self, validator: Validator, rows: Rows) -> Tally:
        if self.scheme is None:
            return validator.leave_one_out(rows)
        return validator.k_fold(rows, self.scheme)


class Validated(Casewise):
    """How often the rule is right."""

    @cached_property
    def resubstitution(self) -> Classification:
        """The rule on its own training cases, which flatters it."""
        own = self._classifier

        def count(rows: Rows, _: int) -> Array:
            return own.table(own.training_cases(rows, _NO_INDEX), rows.codes, rows.weights)

        table = self._sample("The resubstitution table").reduce(count, add)
        return Classification(table[None], own.groups, self._learner.priors, RESUBSTITUTION)

    def evaluate(self, data: Any, endog: Any = None) -> Classification:
        """Classify a hold-out set whose true groups are known.

        Parameters
        ----------
        data : DataFrame
            With the model's columns and the groups. If the fit named a column of frequencies
            and `data` has it too, it is used.
        endog : array-like, optional
            The true groups, if they are not a column of `data`.
        """
        count = partial(_count_new, self._classifier)
        if not is_dask(data):
            table, n_dropped = count(data, endog)
        elif endog is None:
            parts = list(data.to_delayed())
            table, n_dropped = reduce_parts(
                parts, lambda part, _: count(part, None), lambda a, b: (a[0] + b[0], a[1] + b[1])
            )
        else:
            raise DiscrimError("With a Dask DataFrame, the true groups must be one of its columns.")
        if not table.any():
            raise DiscrimError("No row of the hold-out set has both a group and the predictors.")
        return Classification(
            table[None], self.groups, self._learner.priors, "Hold-out set", n_dropped
        )

    def cross_validate(
        self,
        folds: int | Literal["loo"] | Any = FOLDS,
        repeats: int = REPEATS,
        *,
        seed: int = 0,
        clusters: Any = None,
    ) -> CrossValidation:
        """Estimate the hit rate on new cases.

        Every fold repeats all that is learnt from the labels: selection, shrinkage and the fit.
        Priors keep their full-sample values.

        Parameters
        ----------
        folds : int, "loo", column name or array
            A number of stratified folds, leave-one-out, or each row's fold.
        repeats : int
            How many times to deal random folds. Ignored when the folds are not random.
        seed : int
            The same seed deals the same folds.
        clusters : column name or array, optional
            Rows that belong together, such as one subject's. A cluster is held out whole, and
            "loo" leaves out one cluster at a time.
        """
        result = self._validate(self._plan(folds, repeats, seed, clusters))
        if result.unfitted:
            warn(result._notes()[-1])
        return result

    def permutation_test(
        self, n: int = 999, *, seed: int = 0, folds: Any = FOLDS, clusters: Any = None
    ) -> PermutationResult:
        """Test the cross-validated hit rate against `n` shuffles of the labels.

        Each labelling, the true one included, gets one round of cross-validation.

        Parameters
        ----------
        n : int
            How many shuffles.
        seed : int
            The same seed gives the same shuffles and folds.
        folds : int, "loo", column name or array
            As for `cross_validate`.
        clusters : column name or array, optional
            As for `cross_validate`. Labels are shuffled among clusters if each cluster has
            one label, and otherwise within them.
        """
        n = whole_number("n", n, 1, MAX_RESAMPLES)
        given = self._rows("The permutation test")
        plan, rows = self._plan(folds, 1, seed, clusters), given.repeated()
        if isinstance(plan.scheme, Clustered):
            copies = given.frequencies.astype(np.intp)
            plan = _Plan(
                replace(plan.scheme, clusters=plan.scheme.clusters.repeat(copies)),
                plan.name,
                None if plan.clusters is None else plan.clusters.repeat(copies),
            )
        rates = np.empty(n + 1)
        with progress("Permuting labels", n + 1) as advance:
            for shuffle in range(n + 1):
                validator, cases = self._validator, rows
                if shuffle:
                    validator, cases = validator.shuffled(rows, plan.clusters, [seed, shuffle])
                if isinstance(plan.scheme, Stratified):
                    plan = replace(plan, scheme=Stratified.of(cases, plan.scheme.n_folds, 1, seed))
                rates[shuffle] = plan.run(validator, cases).tables[0].trace() / self.nobs
                advance(1)
        rates.setflags(write=False)
        return PermutationResult(float(rates[0]), rates[1:])

    @property
    def _validator(self) -> Validator:
        learner = self._learner
        if learner.shrinkage == "auto" and not self._fit.covariance.too_few:
            # A fold is smaller than the sample. If it alone shrank, it would test a better rule.
            learner = replace(learner, shrinkage=0.0)
        return Validator(learner, self._moments, self._fit)

    @cached_property
    def _default_validation(self) -> CrossValidation | str:
        """The cross-validation that a summary shows, or why there is none."""
        sample = self._training.sample.cases
        if sample is None:
            return (
                "Hit rates need the training rows; use evaluate() on cases whose groups are known."
            )
        affordable = _SUMMARY_SECONDS / self._validator.seconds_per_repeat(FOLDS)
        repeats = int(np.clip(affordable, 1, REPEATS))
        # Folds need each case written out, which a table of large frequencies cannot afford.
        is_tabulated = isinstance(sample, Rows) and self.nobs > max(10**6, 10 * len(sample.codes))
        try:
            return self._validate(self._plan("loo" if is_tabulated else FOLDS, repeats, 0, None))
        except DiscrimError as error:
            return f"There is no cross-validated hit rate. {error}"

    def _plan(self, folds: Any, repeats: int, seed: int, clusters: Any) -> _Plan:
        sample = self._sample("Cross-validation")
        repeats = whole_number("repeats", repeats, 1, MAX_RESAMPLES)
        seed = whole_number("seed", seed)
        leave_one_out = isinstance(folds, str) and folds == "loo"
        if pd.api.types.is_list_like(folds) or (isinstance(folds, str) and not leave_one_out):
            if clusters is not None:
                raise DiscrimError("Give either each row's fold or its cluster, not both.")
            given = self._row_codes(folds, "folds")
            n_folds = given.max() + 1
            return _Plan(Clustered(n_folds, 1, seed, given), f"{n_folds} given folds")

        codes = None if clusters is None else self._row_codes(clusters, "clusters")
        n_units = self.nobs if codes is None else int(codes.max()) + 1
        if not leave_one_out:
            folds = whole_number("folds", folds, 2, max(n_units, FOLDS))
        if leave_one_out or folds >= n_units:
            self._rows("Leave-one-out")
            if codes is None:
                return _Plan(None, "Leave-one-out")
            return _Plan(Clustered(n_units, 1, seed, codes), "Leave-one-cluster-out", codes)
        times = f" x {repeats}" if repeats > 1 else ""
        name = f"{folds}-fold{times} cross-validation"
        if codes is None:
            return _Plan(Stratified.of(sample, folds, repeats, seed), name)
        return _Plan(Clustered(folds, repeats, seed, codes), f"{name} by cluster", codes)

    def _row_codes(self, values: Any, what: str) -> Array:
        rows = self._rows(f"Giving {what}")
        recipes = self._training.design.recipes
        if isinstance(values, str) and values in recipes:
            values = rows.x[recipes.index(values)]
        codes = self._training.sample.row_codes(values, what)
        if not codes.any():
            raise DiscrimError(f"{what} has the same value in every row. Give at least two.")
        return codes

    def _validate(self, plan: _Plan) -> CrossValidation:
        sample, groups = self._training.sample.cases, self.groups
        posterior: Callable[[], Any]
        effect = 1.0
        if isinstance(sample, Partitions):
            assert isinstance(plan.scheme, Stratified)
            tally, tally_one = self._validator.k_fold_in_partitions(sample, plan.scheme)
            posterior = partial(_lazy_posterior, sample, tally_one, groups)
        else:
            rows = self._rows("Cross-validation")
            index = self._training_cases("Cross-validation").index
            tally = plan.run(self._validator, rows)
            posterior = partial(_posterior_frame, tally, index, groups)
            if plan.clusters is not None:
                effect = tally.design_effect(rows, plan.clusters)
        n_folds = self.nobs if plan.scheme is None else int(plan.scheme.n_folds)
        shares = tally.times_used / (n_folds * len(tally.tables))
        return CrossValidation(
            tally.tables,
            groups,
            self._learner.priors,
            plan.name,
            design_effect=effect,
            n_folds=n_folds,
            unfitted=tuple(groups[tally.unfitted]),
            _frequencies=dict(zip(self._training.design.names, shares.tolist(), strict=True)),
            _posterior=posterior,
        )


def _posterior_frame(tally: Tally, index: pd.Index, groups: pd.Index) -> pd.DataFrame:
    return Cases(tally.posterior, None, index).frame(tally.posterior / len(tally.tables), groups)


def _lazy_posterior(
    sample: Partitions, tally_one: Callable[[Rows, int], Tally], groups: pd.Index
) -> Any:
    like = pd.DataFrame(np.empty((0, len(groups))), columns=groups)
    return sample.map(
        "", lambda rows, index, at: _posterior_frame(tally_one(rows, at), index, groups), like
    )


def _count_new(classifier: Classifier, data: Any, endog: Any) -> tuple[Array, int]:
    """Give a hold-out frame's table, and how many of its cases are not in it."""
    frame, response = classifier.design.frame(data), classifier.response
    columns = Columns(frame)
    if endog is not None:
        given = endog if isinstance(data, pd.DataFrame) else np.asarray(endog, dtype=object)
        found = read_labels(as_vector(given, "endog", frame.index), response.name)
    elif classifier.design.positional and response.name not in columns.positions:
        raise DiscrimError(
            f"The data have no column {show(response.name)}. Pass the true groups as endog=."
        )
    else:
        found = response.read(columns)
    weights = response.read_weights(columns)
    wanted = wanted_rows(found, weights, frame.index)
    observed = np.where(wanted, found.onto(classifier.groups, response.name).codes, -1)
    table = classifier.table(classifier.new_cases(frame), observed, weights)
    return table, int((len(frame) if weights is None else np.nansum(weights)) - table.sum())
