"""The models as scikit-learn estimators.

An array's columns are named ``x0``, ``x1``, … here, as scikit-learn names them. A DataFrame keeps
its names, and may have text and categorical columns.
"""

# scikit-learn has no type hints, so its base classes count as Any.
# mypy: allow-subclassing-any

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from discrim.core.arrays import Array
from discrim.core.rules.rules import assign
from discrim.core.selection.options import Direction, Threshold
from discrim.data.arguments import frequencies
from discrim.data.missing import Missing
from discrim.errors import DiscrimError
from discrim.formula.response import read_labels
from discrim.models.linear import LinearDA
from discrim.models.stepwise import StepwiseDA
from discrim.results.linear import LinearResults

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
    from sklearn.feature_selection import SelectorMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import (
        _check_feature_names_in,
        check_array,
        check_consistent_length,
        check_is_fitted,
        column_or_1d,
        validate_data,
    )
except ImportError as error:
    raise ImportError(
        "discrim.sklearn needs scikit-learn 1.6.1 or later. Install it with `pip install "
        "scikit-learn`, or install discrim with its `sklearn` extra."
    ) from error

__all__ = ["LinearDAClassifier", "StepwiseDAClassifier", "StepwiseSelector"]


class _Adapter(BaseEstimator):
    """Fits a model. Every parameter is an argument of that model, or of its ``fit``."""

    _model: ClassVar[Any]
    missing: Missing
    results_: LinearResults

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            Whole numbers: how many cases each row stands for.
        """
        frame, name = self._frame(X, y, reset=True), getattr(y, "name", None)
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        weights = sample_weight
        if weights is not None:
            weights = frequencies("sample_weight", np.asarray(weights))
        check_consistent_length(frame, y, weights)
        if np.count_nonzero(np.bincount(codes, weights)) < 2:
            raise DiscrimError(
                "y has only one class, or none, among the rows whose weight is not zero. "
                "Discriminant analysis needs at least two."
            )
        names = _group_names(self.classes_)
        groups = pd.Categorical.from_codes(codes, list(names.values()))
        options = self.get_params(deep=False)
        shared = {key: options.pop(key) for key in ("priors", "costs", "missing") if key in options}
        results = self._model(
            pd.Series(groups, frame.index, name=name),
            frame,
            freq_weights=weights,
            **{key: _renamed(value, names) for key, value in shared.items()},
        ).fit(**options)
        # A class whose rows are all dropped, or have no weight, is not among the groups.
        self._class_of_group = groups.categories.get_indexer(results.groups)
        self.results_ = results
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "results_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = self.missing not in ("raise", "drop")
        return tags

    def _frame(self, X: Any, y: Any = "no_validation", *, reset: bool = False) -> pd.DataFrame:
        """Check the features against those of the fit, and name them."""
        finite = True if self.missing == "raise" else "allow-nan"
        if isinstance(X, pd.DataFrame):
            # A frame keeps its index and its types, which may not be numbers.
            validate_data(self, X, y, reset=reset, skip_check_array=True)
            frame = X.copy(deep=False)
        else:
            values = check_array(X, ensure_all_finite=finite, estimator=self, input_name="X")
            validate_data(self, X, y, reset=reset, skip_check_array=True)
            frame = pd.DataFrame(values, copy=False)
        frame.columns = _check_feature_names_in(self)
        return frame


class _Stepwise(_Adapter):
    _model = StepwiseDA

    def __init__(
        self,
        criterion: str = "pillai",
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
        priors: Any = "proportional",
        costs: Any = None,
        missing: Missing = "raise",
    ) -> None:
        self.criterion = criterion
        self.alpha = alpha
        self.correction = correction
        self.threshold = threshold
        self.direction = direction
        self.alpha_remove = alpha_remove
        self.f_enter = f_enter
        self.f_remove = f_remove
        self.include = include
        self.max_variables = max_variables
        self.tolerance = tolerance
        self.seed = seed
        self.n_permutations = n_permutations
        self.priors = priors
        self.costs = costs
        self.missing = missing


class _Classifier(ClassifierMixin, TransformerMixin, _Adapter):
    def predict(self, X: Any) -> Array:
        """Give each row's class of least expected cost, which is always one of `classes_`.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
        """
        groups = assign(self._log_posterior(X), self.results_._state.costs)
        return np.asarray(self.classes_[self._class_of_group[groups]])

    def predict_proba(self, X: Any) -> Array:
        """Give the posterior probabilities, with a column for each of `classes_`.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
        """
        return np.asarray(np.exp(self.predict_log_proba(X)))

    def predict_log_proba(self, X: Any) -> Array:
        """Give the logarithms of the posterior probabilities, which do not underflow.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
        """
        return self._by_class(self._log_posterior(X))

    def decision_function(self, X: Any) -> Array:
        """Give scores that are largest for the predicted class.

        They are log posteriors or, with `costs`, minus the logarithms of the expected costs.
        For two classes there is one score a row: the second class's less the first's.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
        """
        merit = self._log_posterior(X)
        if (costs := self.results_._state.costs) is not None:
            merit = -np.log(np.maximum(costs.T @ np.exp(merit), np.finfo(float).tiny))
        scores = self._by_class(merit)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def transform(self, X: Any) -> Array:
        """Give the canonical scores; 0, the centre, for a row with no values to impute from.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
        """
        check_is_fitted(self)
        scores = self.results_.scores(self._frame(X)).to_numpy(copy=True)
        scores[self._unclassified(scores.T)] = 0
        return np.asarray(scores)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the columns of `transform`: ``LD1``, ``LD2``, ….

        Parameters
        ----------
        input_features : array of str, optional
            Only checked against the features of the fit.
        """
        check_is_fitted(self)
        _check_feature_names_in(self, input_features)
        return np.array(self.results_.canonical.centroids.columns, object)

    def _log_posterior(self, X: Any) -> Array:
        """Give groups × cases; a case with none of the model's values has just the priors."""
        check_is_fitted(self)
        classifier = self.results_._state.classifier
        cases = classifier.new_cases(self._frame(X))
        scores = cases.spread(cases.apply(classifier.rule.log_scores), np.nan)
        scores[:, self._unclassified(scores)] = classifier.rule.log_priors[:, None]
        return np.asarray(log_softmax(scores, axis=0))

    def _unclassified(self, values: Array) -> Array:
        unknown = np.asarray(np.isnan(values).any(axis=0))
        if unknown.any() and self.missing in ("raise", "drop"):
            raise DiscrimError(
                f"Row {unknown.argmax()} of X has a missing value, so it cannot be classified. "
                'Fill it in, or use missing="impute".'
            )
        return unknown

    def _by_class(self, by_group: Array) -> Array:
        values = np.full((by_group.shape[1], len(self.classes_)), -np.inf)
        values[:, self._class_of_group] = by_group.T
        return values


class LinearDAClassifier(_Classifier):
    """Linear discriminant analysis on all the features.

    Parameters
    ----------
    shrinkage : "auto", "ledoit-wolf" or float
        As for `discrim.LinearDA.fit`.
    priors : str, mapping or sequence
        As for `discrim.Model`. A sequence is in the order of `classes_`.
    costs : matrix or mapping, optional
        Likewise.
    missing : {"raise", "impute", "drop"} or Impute
        "drop" leaves rows out of the fit, but cannot predict them. Under imputation, a row with
        none of the model's values is classified by the priors.

    Attributes
    ----------
    results_ : LinearResults
    classes_, n_features_in_, feature_names_in_
        As everywhere in scikit-learn.

    Examples
    --------
    >>> from discrim import datasets
    >>> X = datasets.load_iris()
    >>> y = X.pop("Species")
    >>> LinearDAClassifier().fit(X, y).score(X, y)
    0.98
    """

    _model = LinearDA

    def __init__(
        self,
        shrinkage: Literal["auto", "ledoit-wolf"] | float = "auto",
        *,
        priors: Any = "proportional",
        costs: Any = None,
        missing: Missing = "raise",
    ) -> None:
        self.shrinkage = shrinkage
        self.priors = priors
        self.costs = costs
        self.missing = missing


class StepwiseDAClassifier(_Classifier, _Stepwise):
    """Stepwise selection, then linear discriminant analysis.

    Its parameters are those of `discrim.StepwiseDA.fit`, and `priors`, `costs` and `missing` as
    for `LinearDAClassifier`.

    Attributes
    ----------
    results_ : StepwiseResults
    classes_, n_features_in_, feature_names_in_
        As everywhere in scikit-learn.

    Examples
    --------
    >>> from discrim import datasets
    >>> X = datasets.load_iris()
    >>> y = X.pop("Species")
    >>> StepwiseDAClassifier().fit(X, y).results_.variables
    ['Petal.Length', 'Sepal.Width', 'Petal.Width']
    """


class StepwiseSelector(SelectorMixin, _Stepwise):
    """Keep the features that stepwise discriminant analysis selects, in their own order.

    A feature is kept whole if any of its levels, or the flag for its missing values, is selected.

    Its parameters are those of `StepwiseDAClassifier`. Priors and costs change `results_`, but not
    the selection.

    Attributes
    ----------
    results_ : StepwiseResults
    classes_, n_features_in_, feature_names_in_
        As everywhere in scikit-learn.

    Examples
    --------
    >>> from discrim import datasets
    >>> X = datasets.load_iris()
    >>> y = X.pop("Species")
    >>> StepwiseSelector().fit(X, y).get_feature_names_out().tolist()
    ['Sepal.Width', 'Petal.Length', 'Petal.Width']
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing != "raise"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        used = set(self.results_._state.classifier.design.sources)
        return np.array([name.strip() in used for name in _check_feature_names_in(self)])


def _group_names(classes: Array) -> dict[Any, Any]:
    """Name each class as discrim does; or in quotes, if trimming would merge or lose some."""
    labels = pd.Series(classes)
    tidy = read_labels(labels, "y")
    if len(tidy.levels) < len(labels):
        return {label: ascii(label) for label in labels}
    return {label: tidy.levels[code] for label, code in zip(labels, tidy.codes, strict=True)}


def _renamed(option: Any, names: Mapping[Any, Any]) -> Any:
    """Key priors or costs by the groups' names."""
    if isinstance(option, pd.DataFrame):
        return option.rename(index=names, columns=names)
    if isinstance(option, Mapping | pd.Series):
        return {names.get(label, label): value for label, value in option.items()}
    return option
