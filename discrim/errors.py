"""The one error and the one warning that discrim raises, and how messages name things."""

import os
import sys
import warnings
from collections.abc import Iterable
from pathlib import Path

_PACKAGE = f"{Path(__file__).parent}{os.sep}"


class DiscrimError(ValueError):
    """The caller's input cannot be used; the message says where, and what to do."""


class DiscrimWarning(UserWarning):
    """There is a result, but its reader must know something about it."""


def warn(message: str) -> None:
    """Issue a `DiscrimWarning` that points at the caller's own line."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DiscrimWarning, stacklevel=level)


def show(value: object) -> str:
    """Write a value for a message: text in quotes, anything else as it prints."""
    text = repr(str(value)) if isinstance(value, str) else str(value)
    return text if len(text) <= 120 else f"{text[:117]}..."


def listing(values: Iterable[object], most: int = 6) -> str:
    """Write the first few values for a message, and count the rest."""
    items = list(values)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(show, items[:most])) + rest


def plural(count: float, noun: str) -> str:
    """Write a count with its noun."""
    return f"1 {noun}" if count == 1 else f"{count:,.0f} {noun}s"
