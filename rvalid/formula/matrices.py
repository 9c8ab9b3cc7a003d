"""A formula's model matrix, as a frame."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rvalid.errors import warn
from rvalid.formula.design import check_levels, evaluate, lay_out
from rvalid.formula.evaluator import Evaluator
from rvalid.formula.missing import complete_rows, why_incomplete
from rvalid.formula.parser import parse_formula
from rvalid.formula.reading import check_env, check_subtracted, data_warnings, read_columns
from rvalid.formula.syntax import deparse
from rvalid.formula.terms import expand
from rvalid.formula.values.columns import Table
from rvalid.frames import Data, as_frame


def model_matrix(formula: str, data: Data, env: Mapping[str, object] | None = None) -> pd.DataFrame:
    """The columns that a formula makes, in R's order and under R's names. In R: ``model.matrix``.

    Parameters
    ----------
    formula, data, env
        As for `lm`, except that the formula needs no response. Rows with a missing value are dropped.

    Examples
    --------
    >>> list(model_matrix("~ factor(origin) + I(weight^2)", dataset("auto")))
    ['(Intercept)', 'factor(origin)2', 'factor(origin)3', 'I(weight^2)']
    """
    parsed = parse_formula(formula)
    frame = as_frame(data)
    response = [parsed.response] if parsed.response else []
    env = check_env(env, [*response, parsed.predictors])
    terms = expand(formula, tuple(frame.columns), ("Surv",))
    table = Table(read_columns([*response, *terms.variables.values()], frame, env), len(frame), tuple(frame.columns))
    check_subtracted(terms, frame, env)
    evaluated, design = evaluate(terms, table, env)
    responses = [(deparse(node), Evaluator(table, env, design.store).variable(node)) for node in response]
    required = [*responses, *evaluated.items()]
    rows, messages = complete_rows(required, table.n)
    variables, design = lay_out(evaluated, design, len(rows), rows)
    check_levels(design, evaluated, why_incomplete(required))
    for message in messages + data_warnings(terms, table):
        warn(message)
    return pd.DataFrame(np.transpose(design.columns(variables, len(rows))), frame.index[rows], list(design.names))
