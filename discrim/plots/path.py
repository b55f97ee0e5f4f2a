"""The plot of a stepwise selection."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from discrim.plots.canvas import COLOURS, INK, PLAIN, axes, legend, name_rows, plain

_ACTIONS = {  # Name, marker, colour and fill.
    "include": ("Forced in", "s", COLOURS[2], COLOURS[2]),
    "enter": ("Entered", "o", COLOURS[0], COLOURS[0]),
    "remove": ("Removed", "X", COLOURS[1], COLOURS[1]),
    "refuse": ("Best refused", "o", COLOURS[1], "white"),
}


def steps(
    steps: pd.DataFrame, refused: pd.Series | None, *, change_label: str, ax: Axes | None = None
) -> Axes:
    """Plot each step's change against its threshold, on a logarithmic scale.

    Parameters
    ----------
    steps : DataFrame
        Columns ``action`` ("enter", "remove" or "include"), ``variable``, ``change`` and
        ``threshold``, indexed by step.
    refused : Series or None
        The ``variable``, ``change`` and ``threshold`` of the best candidate left out.
    change_label : str
        What the changes measure.
    ax : Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    Axes
    """
    rows = steps.to_dict("records")
    names = [f"{step}. {row['variable']}" for step, row in zip(steps.index, rows, strict=True)]
    if refused is not None:
        rows.append({**refused, "action": "refuse"})
        names.append(f"Next: {refused['variable']}")
    ax = axes(ax, 7, min(1.6 + 0.22 * len(rows), 9))
    ax.set_xlabel(plain(change_label, 60) + " (log scale)", **PLAIN)
    name_rows(ax, names)
    if not rows:
        ax.text(0.5, 0.5, "No steps were taken", ha="center", transform=ax.transAxes)
        ax.set_xticks([])
        return ax

    values = np.array([(row["change"], row["threshold"]) for row in rows], dtype=float)
    on_scale = values[np.isfinite(values) & (values > 0)]
    low, high = (on_scale.min() / 2, on_scale.max() * 2) if len(on_scale) else (0.01, 1)
    change, threshold = values.clip(low, high).T  # So 0 and infinity sit on the edges.
    y = np.arange(len(rows))
    size = 7 if len(rows) <= 40 else 4
    ax.set(xscale="log", xlim=(low, high))
    ax.hlines(y, np.where(np.isnan(threshold), change, threshold), change, color="#bbbbbb", lw=1)

    entries: list[tuple[Artist, str]] = []
    for action, (name, marker, colour, fill) in _ACTIONS.items():
        if (mine := np.array([row["action"] == action for row in rows])).any():
            (line,) = ax.plot(change[mine], y[mine], marker, ms=size, color=colour, mfc=fill)
            entries.append((line, name))
    limits = values[:, 1]
    for name, marker, mine in [
        ("Threshold", "|", np.isfinite(limits) & (limits > 0)),
        ("Threshold of 0", "<", limits <= 0),
        ("Infinite threshold", ">", limits == np.inf),
    ]:
        if mine.any():
            ms = size * (1.6 if marker == "|" else 0.7)
            (line,) = ax.plot(threshold[mine], y[mine], marker, ms=ms, mew=1.4, color=INK)
            entries.append((line, name))
    for handle, _ in entries:
        handle.set(clip_on=False, zorder=3)
    legend(ax, entries)

    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter(NullFormatter())
    return ax
