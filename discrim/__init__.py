"""Discriminant analysis with stepwise selection and honest hit rates."""

from discrim import datasets
from discrim.core.inference.assumptions import BoxM
from discrim.core.rules.calibration import Calibration
from discrim.core.selection.moves import StopReason
from discrim.data.missing import Impute
from discrim.errors import DiscrimError, DiscrimWarning
from discrim.models.base import Model
from discrim.models.linear import LinearDA
from discrim.models.quadratic import QuadraticDA
from discrim.models.stepwise import StepwiseDA
from discrim.render import Summary
from discrim.results.assumptions import Assumptions
from discrim.results.base import Results
from discrim.results.bootstrap import Bootstrap
from discrim.results.canonical import Canonical
from discrim.results.classification import Classification, CrossValidation, PermutationResult
from discrim.results.comparison import Comparison, compare
from discrim.results.linear import LinearResults
from discrim.results.loading import load
from discrim.results.quadratic import QuadraticResults
from discrim.results.stepwise import StepwiseResults
from discrim.summary.equation import Equation

__version__ = "0.1.0"

__all__ = [
    "Assumptions",
    "Bootstrap",
    "BoxM",
    "Calibration",
    "Canonical",
    "Classification",
    "Comparison",
    "CrossValidation",
    "DiscrimError",
    "DiscrimWarning",
    "Equation",
    "Impute",
    "LinearDA",
    "LinearResults",
    "Model",
    "PermutationResult",
    "QuadraticDA",
    "QuadraticResults",
    "Results",
    "StepwiseDA",
    "StepwiseResults",
    "StopReason",
    "Summary",
    "compare",
    "datasets",
    "load",
]
