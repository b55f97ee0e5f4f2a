"""Discriminant analysis with stepwise selection and honest hit rates."""

from discrim.errors import DiscrimError, DiscrimWarning

__all__ = ["DiscrimError", "DiscrimWarning"]
