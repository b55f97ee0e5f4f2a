"""The models, and the checks of their options."""
