"""Fits that the data turn out not to allow, and what to do instead."""

import numpy as np

from discrim.core.moments.moments import Form, Moments
from discrim.core.moments.rows import Rows
from discrim.core.rules.method import Fit, Learner
from discrim.core.selection.stepwise import SelectionOptions, StopReason
from discrim.errors import DiscrimError, listing, show
from discrim.limits import MAX_GROUP_MATRIX_CELLS, MAX_MATRIX_SIDE, refuse_above
from discrim.samples.training import Training


def refuse_large_matrices(known: Training, learner: Learner, form: Form) -> None:
    """Refuse moments that would not fit in memory, before computing them."""
    p, advice = len(known.design.names), "Use fewer variables, or StepwiseDA on a pandas frame."
    if form != "rows":
        refuse_above(p, MAX_MATRIX_SIDE, "rows in a covariance matrix", advice)
    elif learner.selection is None and isinstance(known.sample.cases, Rows):
        refuse_above(
            len(known.sample.cases.codes), MAX_MATRIX_SIDE, "rows in a matrix of cases", advice
        )
    if learner.quadratic:
        cells = len(known.groups) * p**2
        refuse_above(cells, MAX_GROUP_MATRIX_CELLS, "cells in the groups' covariances", advice)


def refuse_singular_groups(known: Training, fit: Fit) -> None:
    """Refuse a quadratic rule that has no covariance for some group."""
    for code in fit.singular_groups:
        own, names = fit.moments.group(code), np.array(known.design.names)[fit.variables]
        size = int(own.n_cases)
        fault = f"its {size} cases are too few for {len(names)} variables"
        advice = 'Use LinearDA, fewer variables, or shrinkage="ledoit-wolf".'
        if size < 2:
            fault, advice = "it has one case", "Merge or drop that group, or use LinearDA."
        elif not own.varies.all():
            fault = f"{listing(names[~own.varies])} is constant in it"
            advice = "Leave that variable out, or use LinearDA."
        elif size > len(names):
            fault = "some variable follows from the others in it"
        raise DiscrimError(
            f"The covariance of the group {show(known.groups[code])} is singular: {fault}. {advice}"
        )


def refuse_impossible_start(
    known: Training, moments: Moments, fit: Fit, options: SelectionOptions
) -> None:
    """Refuse a forced variable, or a full model, that selection cannot start from."""
    assert fit.selection is not None
    names, backward = known.design.names, options.direction == "backward"
    if constant := [names[column] for column in options.include if not moments.varies[column]]:
        raise DiscrimError(f"include names {listing(constant)}, which is constant. Leave it out.")
    n_forced = sum(move.action in ("include", "start") for move in fit.selection.moves)
    n_wanted = moments.varies.sum() if backward else len(options.include)
    if n_forced >= moments.df and n_wanted > n_forced:
        raise DiscrimError(
            f"{moments.n_cases:,.0f} cases in {len(known.groups)} groups can start from at most "
            f"{n_forced:,} variables, not {n_wanted:,}. Select forward, with fewer in include."
        )
    if backward and fit.selection.stop_reason() == StopReason.WILKS_ZERO:
        separators = [names[column] for column in fit.covariance.separators]
        raise DiscrimError(
            f"{listing(separators) or 'Some variable'} separates groups perfectly, so Wilks' "
            'lambda is zero for the full model and cannot guide removal. Use criterion="pillai".'
        )
