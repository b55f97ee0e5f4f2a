"""Run selections, and run again those that made an entry on trust and were wrong."""

import numpy as np

from discrim.core.arrays import Array
from discrim.core.moments.moments import Moments
from discrim.core.selection.cases import Cases
from discrim.core.selection.correlations import pick_scatter
from discrim.core.selection.options import SelectionOptions
from discrim.core.selection.stepwise import Selection


def select(moments: Moments, options: SelectionOptions, cases: Cases | None) -> Selection:
    """Run the selection of one problem."""
    selection = Selection(moments, options, cases)
    while selection.misled[0]:
        selection = Selection(moments, options, cases, selection.trust)
    return selection


def select_each(
    moments: Moments, options: SelectionOptions, cases: Cases, trust: Array | None = None
) -> tuple[Array, Array]:
    """Give the variables of each problem of a stack, padded, and which are not padding."""
    selection = Selection(moments, options, cases, trust)
    found, again = selection.variables(), np.flatnonzero(selection.misled)
    if not len(again):
        return found
    if (within := pick_scatter(moments.within, again)) is None:
        return select_each(moments, options, cases, selection.trust)
    own = Moments(moments.counts[again], moments.origin[again], moments.means[again], within)
    mended = select_each(own, options, cases.pick(again), selection.trust[again])
    found[1][again] = False
    width = max(mended[0].shape[1], found[1].sum(axis=1).max())
    variables, used = (_to_width(each, width) for each in found)
    variables[again], used[again] = (_to_width(each, width) for each in mended)
    return variables, used


def _to_width(padded: Array, width: int) -> Array:
    return np.pad(padded[:, :width], ((0, 0), (0, max(width - padded.shape[1], 0))))
