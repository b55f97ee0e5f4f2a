"""The state of a fit, and what can be computed from it: one topic a file."""
