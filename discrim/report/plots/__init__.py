"""Plots of labelled arrays. Each takes ``ax=`` and leaves matplotlib's settings alone."""

from discrim.errors import DiscrimError

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise DiscrimError(
        "Plots need matplotlib. Install it with `pip install matplotlib`, "
        "or install discrim with its `plot` extra."
    ) from error

from discrim.report.plots.borders import regions
from discrim.report.plots.canvas import detached
from discrim.report.plots.diagnostics import classification, log_determinants, qq
from discrim.report.plots.path import steps
from discrim.report.plots.scatter import scores

__all__ = ["classification", "detached", "log_determinants", "qq", "regions", "scores", "steps"]
