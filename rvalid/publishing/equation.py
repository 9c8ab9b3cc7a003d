"""A fit as a line of arithmetic."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from rvalid.arguments import whole
from rvalid.errors import RvalidError
from rvalid.formula.parser import MAX_LENGTH
from rvalid.formula.syntax import names_in
from rvalid.models.base.model import Fit
from rvalid.publishing.checked_rule import agree, checked_rule, some_rows
from rvalid.responses.predicted import Predictions
from rvalid.rules.notation import fits_in_backticks, numbers_of, parsed
from rvalid.rules.rule import Rule
from rvalid.rules.sums import FULL_DIGITS, Style
from rvalid.text import clip


def equation(fit: Fit, *, digits: int | None = None, random_effects: bool = True) -> str | dict[Hashable, str]:
    """The fit as one line of arithmetic in the data's columns. In R: ``rms::Function``.

    The line gives ``predict(fit, type="response")``, both in R and inside a formula's ``I()``. Knots, scaling,
    contrasts, offsets and the baseline survival are spelled out. It does not check its rows as `predict` does: a level
    that the fit never saw counts as the reference.

    Parameters
    ----------
    fit
        Any regression but one of competing risks, also within `step`, `tune`, `impute`, `original_scale` or
        `recalibrate`. The line fills a gap by the median if the fit does. After other imputations it is for complete
        rows, and has the pooled coefficients.
    digits
        Round its numbers as far as leaves the fit's own predictions right to this many digits. By default
        nothing is lost, and neither is it from a saved or published model, which has no rows to judge by.
    random_effects
        False leaves out a mixed model's term for each cluster.

    Returns
    -------
    str or dict
        A dict has a line for each of three or more classes, or of several horizons.

    Examples
    --------
    >>> equation(lm("mpg ~ log(weight)", dataset("auto")), digits=3)
    '209.9 - 23.43 * log(weight)'
    """
    digits = None if digits is None else whole("digits", digits, 1, FULL_DIGITS)
    rule = checked_rule(fit, "equation", random_effects)
    for name in (name for text in rule.required() for name in names_in(parsed(text), within_lags=True)):
        if not fits_in_backticks(name):
            raise RvalidError(f"The column {clip(name)!r} has a backslash, a backtick or a line break. Rename it.")
    lines = rule.lines(Style()) if digits is None else _rounded(fit, rule, digits)
    if len(lines) == 1:
        return lines[0]
    response = fit.sample.response
    layout = response.presented(Predictions.blank(0, len(lines), response.scale), "response", pd.RangeIndex(0))
    return dict(zip(layout.columns.tolist(), lines, strict=True))


def _rounded(fit: Fit, rule: Rule, digits: int) -> list[str]:
    """Terms that cancel, as a spline's do, need more digits than their sum is to have."""
    exact, rows, env = rule.lines(Style()), some_rows(fit), fit.trained.design.env
    if rows is None or max(map(len, exact)) > MAX_LENGTH:
        return exact
    wanted = rule.predict(rows, env).reshape(rows.n, -1)
    for kept in range(digits, FULL_DIGITS):
        lines = rule.lines(Style(kept))
        found = np.column_stack([numbers_of(line, rows, env) for line in lines])
        if agree(found, wanted, 10.0**-digits):
            return lines
    return exact
