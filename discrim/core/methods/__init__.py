"""The ways from a sample to a rule, one to a file."""
