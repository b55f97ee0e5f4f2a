"""Labels that step aside for one another."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.text import Annotation, Text
from matplotlib.transforms import Bbox

from discrim.plots.canvas import GREY, PLAIN, Floats

LANDMARK = 4  # Labels keep off the markers drawn at this z-order.
_TURNS = np.radians([0, 30, -30, 60, -60, 90, -90, 120, -120, 150, -150, 180])
_DISTANCES = (3, 10, 18, 28, 40, 55, 75)  # In points.


class Label(Annotation):
    """Text at the nearest free place to a point, preferably in the direction `towards`.

    The place is chosen at each draw, since only then are the layout and the zoom known.
    """

    def __init__(self, ax: Axes, text: str, point: Floats, towards: Floats, **style: Any) -> None:
        leader = {"arrowstyle": "-", "lw": 0.5, "color": GREY, "shrinkA": 0, "shrinkB": 2}
        super().__init__(text, (point[0], point[1]), (0, 0), "data", "offset points", leader)
        self.set(ha="center", va="center", zorder=6, in_layout=False, **PLAIN, **style)
        self.set_bbox({"boxstyle": "round,pad=0.12", "fc": "white", "ec": "none", "alpha": 0.8})
        self.home = ax
        self.angle = float(np.arctan2(towards[1], towards[0]))
        self.place = Bbox.null()
        ax.add_artist(self)

    def draw(self, renderer: RendererBase) -> None:
        """Move clear of the labels drawn before, of every label's point, and of landmarks."""
        labels = [text for text in self.home.texts if isinstance(text, Label)]
        pixel = self.home.figure.dpi / 72
        anchors = self.home.transData.transform([label.xy for label in labels])
        taken = [label.place for label in labels[: labels.index(self)]]
        taken += [Bbox([anchor, anchor]).padded(2 * pixel) for anchor in anchors]
        marks = [line for line in self.home.lines if line.get_zorder() == LANDMARK]
        taken += [mark.get_window_extent(renderer) for mark in marks]

        anchor = anchors[labels.index(self)]
        half = np.array(Text.get_window_extent(self, renderer).size) / 2 + pixel
        ways = np.column_stack([np.cos(self.angle + _TURNS), np.sin(self.angle + _TURNS)])
        clear = half * ways / np.abs(ways).max(axis=1, keepdims=True)
        centres = anchor + np.vstack([clear + ways * d * pixel for d in _DISTANCES])
        best = np.argmin(_collisions(centres - half, centres + half, taken, self.home.bbox))
        self.place = Bbox([centres[best] - half, centres[best] + half])
        self.xyann = tuple((centres[best] - anchor) / pixel)
        super().draw(renderer)


def _collisions(low: Floats, high: Floats, taken: Sequence[Bbox], frame: Bbox) -> Floats:
    """Count the boxes that each candidate touches; leaving the frame is worse, the further."""
    boxes = np.array([box.get_points() for box in taken])
    touches = ((low[:, None] < boxes[:, 1]) & (high[:, None] > boxes[:, 0])).all(axis=2)
    outside = np.maximum(frame.min - low, high - frame.max).clip(0).sum(axis=1)
    return np.asarray(touches.sum(axis=1) + outside, dtype=float)
