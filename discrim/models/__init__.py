"""The three models, and the checks of their options."""
