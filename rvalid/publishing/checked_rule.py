"""A fit's prediction rule, once it has been seen to predict the fit's own rows as the fit does."""

import numpy as np

from rvalid.arguments import flag
from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.fits.given_fits import as_fit
from rvalid.formula.syntax import Lag, walk
from rvalid.formula.values.columns import Table
from rvalid.models.base.model import Fit
from rvalid.models.base.written_rules import rule_of
from rvalid.rules.rule import Rule

_ROWS_CHECKED = 2000
_SAME = 1e-5
"""A guard against a term that was spelled wrongly. It is far above both rounding and the redrawing of a curve."""


def checked_rule(fit: Fit, verb: str, random_effects: bool) -> Rule:
    fit = as_fit(fit, verb)
    flag("random_effects", random_effects)
    try:
        rule = rule_of(fit.trained, fit.sample.table)
        if rows := some_rows(fit):
            found = rule.predict(rows, fit.trained.design.env)
            if not agree(found, fit.trained.predict(rows), _SAME):
                raise RvalidError(
                    "Its terms, once spelled out, do not give its predictions. Compute the unusual ones as columns."
                )
    except RvalidError as error:
        raise RvalidError(f"{verb} does not apply to {fit.model!r}. {error}") from error
    return rule if random_effects else rule.fixed_part()


def lags_of(fit: Fit) -> list[str]:
    return [part.name for node in fit.trained.needs() for part in walk(node) if isinstance(part, Lag)]


def some_rows(fit: Fit) -> Table | None:
    """Complete rows of the fit's own, spread through its table, if it predicts them."""
    table = fit.sample.table
    gaps = [value.missing() for value in table.columns.values()]
    rows = np.flatnonzero(~np.any([np.zeros(table.n, bool), *gaps], axis=0))
    # A lag's column is named for the values that it takes from `env`, so the rule would not find it.
    if len(rows) == 0 or (lags_of(fit) and fit.trained.design.env):
        return None
    some = table.take(rows[:: len(rows) // _ROWS_CHECKED + 1])
    try:
        fit.trained.predict(some)
    except RvalidError:  # As for a stratum whose follow-up ends before the horizon.
        return None
    return some


def agree(found: Floats, wanted: Floats, tolerance: float) -> bool:
    """To within that share of the largest prediction."""
    size = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
    return found.shape == wanted.shape and np.allclose(found, wanted, 0, tolerance * size, equal_nan=True)
