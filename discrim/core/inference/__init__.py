"""Tests and descriptions under normal theory."""
