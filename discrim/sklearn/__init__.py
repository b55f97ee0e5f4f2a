"""The models as scikit-learn estimators.

An array's columns are named ``x0``, ``x1``, … here, as scikit-learn names them. A frame keeps its
names, and may have text and categorical columns.
"""

try:
    from sklearn.utils.validation import validate_data  # noqa: F401
except ImportError as error:
    raise ImportError(
        "discrim.sklearn needs scikit-learn 1.6.1 or later. Install it with `pip install "
        "scikit-learn`, or install discrim with its `sklearn` extra."
    ) from error

from discrim.sklearn.estimators import (
    LinearDAClassifier,
    QuadraticDAClassifier,
    StepwiseDAClassifier,
    StepwiseSelector,
)

__all__ = [
    "LinearDAClassifier",
    "QuadraticDAClassifier",
    "StepwiseDAClassifier",
    "StepwiseSelector",
]
