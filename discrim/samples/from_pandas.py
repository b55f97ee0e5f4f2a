"""From the caller's pandas frame or arrays to a design and labelled rows."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from discrim.core.arrays import Array
from discrim.core.moments.rows import Rows
from discrim.data.categories import (
    Categories,
    how_to_leave_out,
    is_nearly_unique,
    quoted,
    refuse_case_variants,
)
from discrim.data.cleaning import CleanColumns, clean_columns
from discrim.data.frames import Columns, as_frame, as_matrix, as_vector, has_names, refuse_tiny
from discrim.data.missing import fill, learn_fills
from discrim.data.rows_used import RowsUsed, usable_rows, wanted_rows
from discrim.errors import DiscrimError, listing, show, warn
from discrim.formula import factors
from discrim.formula.coding import Coder
from discrim.formula.design import Design
from discrim.formula.expressions import sources
from discrim.formula.parser import Formula, parse
from discrim.formula.response import Response, as_groups, read_frequencies, read_labels
from discrim.limits import MAX_CODED_CELLS, refuse_above
from discrim.samples.sample import InMemory
from discrim.samples.training import Request, Training

_FEW_LEVELS = 10
_SERIAL_NAME = re.compile(
    r"|Unnamed: .*|.*[a-z_. ]ID|(?i:.*[_. ]id|id|index|obs|row_?(?:names?)?|"
    r"(?:case|participant|sample|specimen|subject)?[_. ]?(?:id|no|nr|num|number)?\.?)"
)


def from_formula(text: str, data: Any, request: Request) -> Training:
    """Read a frame through a formula."""
    columns = Columns(as_frame(data))
    _warn_of_shifted_columns(columns)
    request = request.matched_to(columns)
    formula, response = parse_formula(text, columns, request)
    return learn(formula, columns, response, response.read(columns), request)


def parse_formula(text: str, columns: Columns, request: Request) -> tuple[Formula, Response]:
    """Parse a formula, and say where the groups and frequencies are."""
    formula = parse(text, columns, request.namespace, [request.weights_column])
    expression = formula.expressions.get(formula.response)
    return formula, Response(formula.response, expression, request.weights_column)


def from_arrays(endog: Any, exog: Any, request: Request) -> Training:
    """Read labels and a table of predictors, all of which are used."""
    if isinstance(endog, str):
        raise DiscrimError("endog must hold the labels. For a formula, call from_formula().")
    if isinstance(exog, pd.Series):
        exog = exog.to_frame("x1" if exog.name is None else exog.name)
    if has_names(exog):
        frame = as_frame(exog, "exog")
    else:
        frame = as_matrix(exog, "exog")
        if isinstance(endog, pd.Series | pd.DataFrame) and len(endog) == len(frame):
            frame.index = endog.index
    labels, columns = as_vector(endog, "endog", frame.index), Columns(frame)
    name = "y" if labels.name is None else str(labels.name).strip()
    if name in columns.positions and not np.array_equal(
        read_labels(columns.series(name), name).codes, read_labels(labels, name).codes
    ):
        name = f"{name} (groups)"
    request = request.matched_to(columns)
    predictors = [each for each in columns.names if each != request.weights_column]
    formula = Formula(name, [(each,) for each in predictors], implied=predictors)
    response = Response(name, None, request.weights_column)
    training = learn(formula, columns, response, read_labels(labels, name), request)
    return replace(training, design=replace(training.design, positional=tuple(predictors)))


def learn(
    formula: Formula,
    columns: Columns,
    response: Response,
    labels: Categories,
    request: Request,
    stands_for: float | None = None,
) -> Training:
    """Choose the usable rows, learn the design from them, and code them.

    `stands_for` is the size of a larger sample, if the rows only exemplify its levels.
    """
    names = formula.sources
    if leaked := set(response.columns).intersection(names):
        raise DiscrimError(f"{listing(leaked)} holds the groups. Take it out of the predictors.")
    if not len(columns.frame):
        raise DiscrimError("The data have no rows. Check the filter or the file that made them.")
    table = clean_columns(columns, names, as_categories=formula.codes)

    weights = None
    if request.freq_weights is not None:
        given = columns.series(response.weights) if response.weights else request.freq_weights
        weights = read_frequencies(as_vector(given, "freq_weights", table.index))
    empty = table.empty_columns(wanted_rows(labels, weights, table.index))
    if empty:
        formula = _without(formula, set(empty))
        table.forget(set(names).difference(formula.sources))
    mask, losses = usable_rows(table, labels, weights, response.name, request.missing)
    n_dropped, used = losses.report(response.name), RowsUsed(table.index.copy(deep=True), mask)
    if mask is not None:
        table.keep(mask)
    weights = None if weights is None else weights[used.where]
    labels = labels.among(used.mask)
    n_cases = stands_for or losses.n_kept
    groups = as_groups(labels, response.name, n_cases)
    _refuse_row_numbers(formula, table)

    if not formula.terms:
        raise DiscrimError(
            "There are no predictors with values. Name at least one column that has some."
        )
    formula = replace(formula, expressions=formula.computed)
    if request.impute:
        categorize_codes(formula, table)
    design, x = _code(formula, table, weights, n_cases, request)
    refuse_tiny(x, design.names)
    rows = Rows(x, labels.codes, len(groups), weights)
    used = used.remembering(columns, {*table.places, *response.columns})
    return Training(design, response, groups, InMemory(rows, used), n_dropped, empty)


def categorize_codes(formula: Formula, table: CleanColumns) -> None:
    """Make levels of numbers used only in ``C()``, whose median would be a level no case has."""
    others = (each.columns for each in formula.computed.values() if not each.wrapped_column)
    for name in set(table.places).intersection(formula.codes).difference(*others):
        table.categorize(name)


def _code(
    formula: Formula, table: CleanColumns, weights: Array | None, n_cases: float, request: Request
) -> tuple[Design, Array]:
    table.categories = {name: own.among(None) for name, own in table.categories.items()}
    plain = set(formula.factors)
    for name, own in table.categories.items():
        if name in plain and not own.declared:
            _refuse_identifier(name, own, weights, n_cases)
        refuse_case_variants(own, name)
    fills = None
    flagged: list[str] = []
    if request.impute:
        fills, flagged = learn_fills(request.impute, table, weights)
        fill(table, fills)

    levels = {name: own.levels for name, own in table.categories.items()}
    expressions, values, contrasts, widths = {}, {}, {}, {}
    n_cells = 0
    for name, expression in formula.expressions.items():
        expressions[name], computed = factors.learn(expression, table, weights)
        values[name] = computed.values
        if isinstance(computed.values, Categories):
            levels[name] = computed.values.levels
        else:
            widths[name] = len(computed.values)
            n_cells += computed.values.size
            refuse_above(n_cells, MAX_CODED_CELLS, "coded cells", "Use fewer or smaller splines.")
        if computed.contrast is not None:
            contrasts[name] = computed.contrast
    coder = Coder(levels, contrasts, widths, formula.intercept, request.every_level)
    columns = coder.columns(formula.terms, flagged, len(table.index))
    design = Design(tuple(columns), tuple(columns.values()), expressions, levels, fills)
    return design, design.build(table, values)


def _without(formula: Formula, columns: set[str]) -> Formula:
    terms = [t for t in formula.terms if columns.isdisjoint(sources(t, formula.expressions))]
    return replace(formula, terms=terms)


def _refuse_identifier(name: str, own: Categories, weights: Array | None, n_cases: float) -> None:
    if len(own.levels) > _FEW_LEVELS:
        # Imputation keeps the rows in which an identifier is blank.
        blank = own.codes < 0
        n_cases -= blank.sum() if weights is None else weights[blank].sum()
    if is_nearly_unique(own, n_cases):
        raise DiscrimError(
            f"{show(name)} has {len(own.levels):,} different values in {n_cases:,.0f} rows and "
            f"looks like an identifier: {how_to_leave_out(name)}. If each value really is a "
            f"level, make it a pandas Categorical or write C({quoted(name)})."
        )


def _warn_of_shifted_columns(columns: Columns) -> None:
    """Recognise what pandas makes of a file whose rows, but not its header, end in a comma."""
    frame = columns.frame
    is_suspect = frame.index.dtype.kind in "fO" and frame.index.names == [None]
    if is_suspect and frame.size and frame.iloc[:, -1].isna().all():
        warn(
            f"The last column, {show(columns.names[-1])}, is empty and the index holds values such "
            f"as {show(frame.index[0])}, so the columns may stand under the wrong names. If the "
            "file's rows end in a separator, read it with index_col=False; if not, drop the column."
        )


def _refuse_row_numbers(formula: Formula, table: CleanColumns) -> None:
    """A saved index or a serial number would predict the groups of any sorted file."""
    for name in filter(_SERIAL_NAME.fullmatch, formula.implied):
        if name not in table.places:
            continue
        if not name or name.startswith("Unnamed: "):
            raise DiscrimError(
                f"The column {show(name)} has no header, and is probably row numbers saved with "
                f"the file. Read it with index_col=0, rename it, {how_to_leave_out(name)}."
            )
        values = table.numbers[table.places[name]]
        if not (values % 1).any() and len(np.unique(values)) == len(values):
            raise DiscrimError(
                f"{show(name)} has a different whole number in every row and looks like an "
                f"identifier: {how_to_leave_out(name)}. If it is a measurement, rename it."
            )
