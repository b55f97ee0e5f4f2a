"""The formats of saved rules."""
