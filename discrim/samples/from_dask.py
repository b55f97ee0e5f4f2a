"""Learn a design from a Dask DataFrame in one pass.

The partitions report their counts, and between them one example row for each level. The design
is then learnt from those few rows, by the same code as for pandas.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from discrim.core.arrays import Array
from discrim.data.categories import Categories, quoted, spelling
from discrim.data.cleaning import CleanColumns, clean_columns
from discrim.data.frames import Columns
from discrim.data.rows_used import Losses, usable_rows, wanted_rows
from discrim.errors import DiscrimError, show
from discrim.formula import factors
from discrim.formula.design import Design
from discrim.formula.expressions import Expression, sources
from discrim.formula.parser import Formula
from discrim.formula.response import Response
from discrim.formula.transforms import FUNCTIONS, State, merge_standardized
from discrim.limits import MAX_DASK_LEVELS, refuse_above
from discrim.samples.from_pandas import categorize_codes, learn, parse_formula
from discrim.samples.partitions import Partitions, RowReader, empty_like, only_columns, reduce_parts
from discrim.samples.training import Request, Training


@dataclass(frozen=True)
class _Census:
    """What some partitions hold."""

    examples: dict[tuple[str, str], pd.DataFrame]  # (column, level) → a row that has it
    losses: Losses
    empty: frozenset[str]
    sizes: Counter[tuple[str, str]]  # (column, level) → cases, for imputation
    states: dict[str, State]  # the mean and variance of a term, or of a column to impute

    def __add__(self, other: "_Census") -> "_Census":
        states = self.states | other.states
        for name in self.states.keys() & other.states.keys():
            states[name] = merge_standardized(self.states[name], other.states[name])
        examples = other.examples | self.examples
        for name, n_levels in Counter(name for name, _ in examples).items():
            _refuse_many_levels(name, n_levels)
        losses, empty = self.losses + other.losses, self.empty & other.empty
        return _Census(examples, losses, empty, self.sizes + other.sizes, states)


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
    names = formula.sources
    data = only_columns(data, [*response.columns, *names, *filter(None, [response.weights])])
    parts, take = list(data.to_delayed()), partial(_take_census, formula, response, request)
    census = reduce_parts(parts, partial(take, frozenset()), _Census.__add__)
    if census.empty and census.losses.groups_given:
        # Empty columns go with their terms, and must not cost the other columns any rows.
        by_term = (sources(term, formula.expressions) for term in formula.terms)
        kept = (own for own in by_term if census.empty.isdisjoint(own))
        ignored = frozenset(names).difference(*kept)
        census = reduce_parts(parts, partial(take, ignored), _Census.__add__)
    n_dropped = census.losses.report(response.name)

    distinct = list({id(row): row for row in census.examples.values()}.values())
    # Twice over, so that no example passes for a lone row of totals.
    examples = pd.concat(distinct + distinct)
    for label, dtype in data.dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype):
            examples[label] = examples[label].astype("category")
    columns = Columns(examples)
    labels = response.read(columns)
    if census.losses.n_blank or census.losses.by_column[response.name]:
        # As in pandas, integers that a missing label turned into floats are integers again.
        is_float = not response.expression and columns.series(response.name).dtype.kind == "f"
        if is_float and all(level.is_integer() for level in labels.levels):
            labels = labels.plain(declared=False)
    request = replace(request, freq_weights=None)
    known = learn(formula, columns, response, labels, request, census.losses.n_kept)
    design = _with_totals(known.design, census)
    sample = Partitions(data, RowReader(design, response, known.groups))
    empty = tuple(name for name in known.empty if name in census.empty)
    return Training(design, response, known.groups, sample, n_dropped, empty)


def _take_census(
    formula: Formula,
    response: Response,
    request: Request,
    ignored: frozenset[str],
    frame: pd.DataFrame,
    _: int,
) -> _Census:
    columns, names = Columns(frame), formula.sources
    labels, weights = response.read(columns), response.read_weights(columns)
    # What the text means is judged later, when every partition's levels are known.
    table = clean_columns(columns, names, as_categories=names)
    empty = frozenset(
        table.empty_columns(wanted_rows(labels, weights, frame.index)) if len(frame) else names
    )
    table.forget(ignored)
    mask, losses = usable_rows(table, labels, weights, response.name, request.missing)
    usable = np.arange(len(frame)) if mask is None else np.flatnonzero(mask)
    if not len(usable):
        return _Census({}, losses, empty, Counter(), {})
    if mask is not None:
        table.keep(mask)
    weights = None if weights is None else weights[usable]
    codings = {response.name: labels.among(usable)}
    sizes: Counter[tuple[str, str]] = Counter()
    states: dict[str, State] = {}
    if request.impute:
        categorize_codes(formula, table)
        sizes, states = _for_imputation(table, weights)
        whole = np.zeros(len(usable), bool)
        codings |= {name: _as_gaps(table.gaps.get(name, whole)) for name in table.places}
    codings |= table.categories
    for name, expression in formula.computed.items():
        if request.impute and not set(table.gaps).isdisjoint(expression.columns):
            raise DiscrimError(
                f"With a Dask DataFrame, missing values cannot be imputed inside {show(name)}. "
                "Fill them in first, or compute that term as a column."
            )
        if ignored.isdisjoint(expression.columns):
            expression, computed = factors.learn(expression, table, weights)
            _refuse_unmergeable(expression, isinstance(computed.values, Categories))
            if expression.states:
                states[name] = expression.states[0]
            if isinstance(computed.values, Categories):
                codings[name] = computed.values
    return _Census(_examples(frame, usable, codings), losses, empty, sizes, states)


def _as_gaps(gap: Array) -> Categories:
    """Code a column of numbers as having one level, or being missing."""
    return Categories(-gap.astype(np.intp), ("number",))


def _examples(
    frame: pd.DataFrame, usable: Array, codings: dict[str, Categories]
) -> dict[tuple[str, str], pd.DataFrame]:
    """Copy the first usable row that has each level; "" stands for a missing value."""
    firsts = {}
    for name, own in codings.items():
        seen = pd.Series(own.codes).drop_duplicates()
        _refuse_many_levels(name, len(seen))
        for row, code in seen.items():
            firsts[name, "" if code < 0 else spelling(own.levels[code])] = row
    rows = {row: frame.take([usable[row]]) for row in set(firsts.values())}
    return {key: rows[row] for key, row in firsts.items()}


def _refuse_many_levels(name: str, n_levels: int) -> None:
    advice = f'Make it numeric, or leave it out with "- {quoted(name)}".'
    refuse_above(n_levels, MAX_DASK_LEVELS, f"levels of {show(name)}", advice)


def _refuse_unmergeable(expression: Expression, is_categorical: bool) -> None:
    # Categories that depend on a mean cannot be listed before the mean is known.
    most = 0 if is_categorical else 1
    if len(expression.states) > most or any("variance" not in own for own in expression.states):
        raise DiscrimError(
            f"The term {show(expression.name)} cannot be learnt from a Dask DataFrame in one pass. "
            "A numeric term may hold one center() or standardize(); "
            "compute anything else as columns."
        )


def _for_imputation(
    table: CleanColumns, weights: Array | None
) -> tuple[Counter[tuple[str, str]], dict[str, State]]:
    """Count each level, and average each column of numbers."""
    sizes, states = Counter[tuple[str, str]](), {}
    for name, own in table.categories.items():
        counts = np.bincount(own.codes + 1, weights, len(own.levels) + 1)[1:].tolist()
        sizes.update({(name, spelling(one)): n for one, n in zip(own.levels, counts, strict=True)})
    for name, place in table.places.items():
        if (seen := ~np.isnan(table.numbers[place])).any():
            copies = None if weights is None else weights[seen]
            states[name] = FUNCTIONS["center"].learn_from([table.numbers[place, seen]], {}, copies)
    return sizes, states


def _with_totals(design: Design, census: _Census) -> Design:
    """Replace what was learnt from the examples' values by what all the rows give."""
    expressions = {
        name: replace(each, states=(census.states[name],)) if each.states else each
        for name, each in design.expressions.items()
    }
    fills = dict(design.fills or {})
    for name, stand_in in fills.items():
        if name not in design.levels:
            if name not in census.states:
                raise DiscrimError(
                    f"{show(name)} holds numbers as text, whose mean cannot be found in a Dask "
                    "DataFrame. Convert it with astype(float)."
                )
            fills[name] = census.states[name]["mean"]
        elif census.sizes[name, spelling(stand_in)]:  # the mode, not a level for missing values
            sizes = [census.sizes[name, spelling(level)] for level in design.levels[name]]
            fills[name] = design.levels[name][np.argmax(sizes)]
    return replace(design, expressions=expressions, fills=fills or None)
