"""Learn a design from a Dask DataFrame in one pass.

Each partition reports its counts, and one row for each level that it holds. The design is then
learnt from those few rows, by the same code as for pandas.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from discrim.core.arrays import Array
from discrim.design import factors
from discrim.design.categories import Categories, quoted, spelling
from discrim.design.design import Design
from discrim.design.expressions import Expression, sources
from discrim.design.formula import Formula
from discrim.design.frames import Columns
from discrim.design.partitions import Partitions, RowReader, empty_like, only_columns, reduce_parts
from discrim.design.response import Response
from discrim.design.rows_used import Losses, usable_rows, wanted_rows
from discrim.design.table import Table, read_table
from discrim.design.training import Request, Training, learn, parse_formula
from discrim.design.transforms import State, merge_standardized
from discrim.errors import DiscrimError, show
from discrim.limits import MAX_DASK_LEVELS, refuse_above


@dataclass(frozen=True)
class _Census:
    """What some partitions hold."""

    examples: list[pd.DataFrame]
    losses: Losses
    empty: frozenset[str]
    totals: Counter[tuple[str, str]]  # (column, level) → cases; for numbers, their count and sum
    states: list[tuple[str, tuple[State, ...]]]

    def __add__(self, other: "_Census") -> "_Census":
        totals = self.totals.copy()
        totals.update(other.totals)
        return _Census(
            self.examples + other.examples,
            self.losses + other.losses,
            self.empty & other.empty,
            totals,
            self.states + other.states,
        )


def from_dask(text: str, data: Any, request: Request) -> Training:
    """Read a Dask DataFrame through a formula."""
    if request.freq_weights is not None and not request.weights_column:
        raise DiscrimError("With a Dask DataFrame, freq_weights must be the name of a column.")
    if request.impute and request.impute.numeric == "median":
        raise DiscrimError(
            "A median cannot be found without collecting a Dask DataFrame's rows. "
            'Use missing=Impute(numeric="mean"), or fill the values in first.'
        )
    formula, response = parse_formula(text, Columns(empty_like(data)), request)
    names = sources(formula.factors, formula.expressions)
    data = only_columns(data, [*response.columns, *names, *filter(None, [response.weights])])
    parts, take = list(data.to_delayed()), partial(_take_census, formula, response, request)
    census = reduce_parts(parts, partial(take, frozenset()), _Census.__add__)
    if census.empty and census.losses.groups_given:
        census = reduce_parts(parts, partial(take, census.empty), _Census.__add__)
    n_dropped = census.losses.report(response.name)

    examples = pd.concat([frame for frame in census.examples if len(frame)])
    for label, dtype in data.dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype):
            examples[label] = examples[label].astype("category")
    columns = Columns(examples)
    request = replace(request, freq_weights=None)
    known = learn(formula, columns, response, response.read(columns), request, census.losses.n_kept)
    design = _with_totals(known.design, census)
    sample = Partitions(data, RowReader(design, response, known.groups))
    return Training(design, response, known.groups, sample, None, n_dropped, known.empty)


def _take_census(
    formula: Formula,
    response: Response,
    request: Request,
    ignored: frozenset[str],
    frame: pd.DataFrame,
    _: int,
) -> _Census:
    columns, names = Columns(frame), sources(formula.factors, formula.expressions)
    labels, weights = response.read(columns), response.read_weights(columns)
    # What the text means is judged later, when every partition's levels are known.
    table = read_table(columns, names, as_categories=names)
    empty = frozenset(
        table.empty_columns(wanted_rows(labels, weights, frame.index)) if len(frame) else names
    )
    table.forget(ignored)
    mask, losses = usable_rows(table, labels, weights, response.name, request.missing)
    usable = np.arange(len(frame)) if mask is None else np.flatnonzero(mask)
    if not len(usable):
        return _Census([], losses, empty, Counter(), [])
    if mask is not None:
        table.keep(mask)
    weights = weights if weights is None else weights[usable]
    totals = _totals(table, weights) if request.impute else Counter()

    codings = {response.name: labels.codes[usable]}
    codings |= {f"{name} is missing": gap.astype(np.intp) for name, gap in table.gaps.items()}
    codings |= {name: own.codes for name, own in table.categories.items()}
    states = []
    for name, expression in formula.computed.items():
        if request.impute and not set(table.gaps).isdisjoint(expression.columns):
            raise DiscrimError(
                f"With a Dask DataFrame, missing values cannot be imputed inside {show(name)}. "
                "Fill them in first, or compute that term as a column."
            )
        if ignored.isdisjoint(expression.columns):
            expression, computed = factors.learn(expression, table, weights)
            _refuse_unmergeable(expression)
            states.append((name, expression.states))
            if isinstance(computed.values, Categories):
                codings[name] = computed.values.codes
    firsts = [np.zeros(1, np.intp)]
    for name, codes in codings.items():
        firsts.append(np.unique(codes, return_index=True)[1])
        advice = f'Make it numeric, or leave it out with "- {quoted(name)}".'
        refuse_above(len(firsts[-1]), MAX_DASK_LEVELS, f"levels of {show(name)}", advice)
    examples = frame.iloc[usable[np.unique(np.concatenate(firsts))]]
    return _Census([examples], losses, empty, totals, states)


def _refuse_unmergeable(expression: Expression) -> None:
    if len(expression.states) > 1 or any("variance" not in state for state in expression.states):
        raise DiscrimError(
            f"The term {show(expression.name)} cannot be learnt from a Dask DataFrame in one pass. "
            "A term may hold one center() or standardize(); compute anything else as columns."
        )


def _totals(table: Table, weights: Array | None) -> Counter[tuple[str, str]]:
    totals: dict[tuple[str, str], Any] = {}
    counts = np.ones(len(table.index)) if weights is None else weights
    for name, place in table.places.items():
        seen = ~np.isnan(table.numbers[place])
        totals[name, "count"], totals[name, "sum"] = (
            counts @ seen,
            counts[seen] @ table.numbers[place, seen],
        )
    for name, own in table.categories.items():
        sizes = np.bincount(own.codes + 1, counts, len(own.levels) + 1)[1:]
        totals |= {
            (name, f"={spelling(level)}"): n for level, n in zip(own.levels, sizes, strict=True)
        }
    return Counter(totals)


def _with_totals(design: Design, census: _Census) -> Design:
    """Replace what was learnt from the examples' values by what all the rows give."""
    states: dict[str, list[State]] = defaultdict(list)
    for name, own in census.states:
        states[name] += own
    expressions = {
        name: replace(each, states=(reduce(merge_standardized, states[name]),))
        if each.states
        else each
        for name, each in design.expressions.items()
    }
    fills = dict(design.fills or {})
    for name, stand_in in list(fills.items()):
        if name not in design.levels:
            if not census.totals[name, "count"]:
                raise DiscrimError(
                    f"{show(name)} holds numbers as text. Convert it with astype(float)."
                )
            fills[name] = census.totals[name, "sum"] / census.totals[name, "count"]
        elif census.totals[name, f"={spelling(stand_in)}"]:
            sizes = [census.totals[name, f"={spelling(level)}"] for level in design.levels[name]]
            fills[name] = design.levels[name][np.argmax(sizes)]
    return replace(design, expressions=expressions, fills=fills or None)
