"""The fit or fits that a verb is given: what each can do, and whether several can be compared."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rvalid.errors import RvalidError
from rvalid.frames import row_labels
from rvalid.models.base.abilities import (
    HasCoefficients,
    HasDiagnostics,
    HasInference,
    HasIntervals,
    HasLikelihood,
    HasLink,
    HasRandomEffects,
)
from rvalid.models.base.model import Fit, Model
from rvalid.models.base.term_tests import HasTerms
from rvalid.models.base.trained import Ability
from rvalid.text import clip

Fits = Fit | Sequence[Fit] | Mapping[Any, Fit]
NamedFits = list[tuple[Any, Fit]]


_NEEDS: dict[type, str] = {
    HasCoefficients: "coefficients",
    HasDiagnostics: "leverages or other diagnostics of its rows",
    HasInference: "standard errors",
    HasIntervals: "standard errors for its predictions",
    HasLikelihood: "a likelihood",
    HasLink: "a linear predictor",
    HasRandomEffects: "random effects",
    HasTerms: "terms that were fitted by maximum likelihood",
}


def able(fit: Any, ability: type[Ability], verb: str, example: str = "an lm or a glm") -> Ability:
    """A fit as one of the abilities, or an error for the verb that needs it."""
    trained = as_fit(fit, verb).trained
    found = trained.can(ability)
    withheld = trained.why_no_inference if found and ability is HasIntervals else ""
    if found is not None and not withheld:
        return found
    cause = withheld or trained.why_not(ability)
    if not cause:
        needed = f" with {_NEEDS[ability]}," if ability in _NEEDS else ""
        remedy = " For a forest or a learner see fit.estimator." if hasattr(fit, "estimator") else ""
        cause = f"It needs a fit{needed} such as that of {example}.{remedy}"
    raise RvalidError(f"{verb} does not apply to {fit.model!r}. {cause}")


def is_one(first: Any, others: Sequence[Any]) -> bool:
    """Whether a verb was given a single thing, and no list or dict."""
    return not others and not isinstance(first, list | tuple | Mapping)


def comparable_fits(first: Any, others: Sequence[Any], verb: str) -> NamedFits:
    """Each fit with its name, provided that all were fitted to the same rows."""
    given = list(first) if isinstance(first, list | tuple) else [first]
    if isinstance(first, Mapping):
        given = list(first.values())
    fits = [as_fit(each, verb) for each in [*given, *others]]
    if not fits:
        raise RvalidError(f"{verb} needs one or more fits, but was given none.")
    labels = [fit.model.label for fit in fits]
    if len(set(labels)) < len(labels):
        labels = [repr(fit.model) for fit in fits]
    if isinstance(first, Mapping):
        labels[: len(first)] = first
    named = list(zip(labels, fits, strict=True))
    for other in named[1:]:
        _check_same_rows(named[0], other)
    return named


def _check_same_rows(first: tuple[Any, Fit], second: tuple[Any, Fit]) -> None:
    a, b = first[1], second[1]
    if len(a.rows) == len(b.rows) and (same_response(a, b) or _labels(a).isin(_labels(b)).all()):
        return
    counts = f"{len(a.rows):,} and {len(b.rows):,}" if len(a.rows) != len(b.rows) else f"{len(a.rows):,} each"
    remedy = "Fit both to the same table and subset"
    if a.dropped or b.dropped:
        remedy = "Drop the incomplete rows first, with data.dropna(subset=[...]), and fit both to the rest"
    raise RvalidError(
        f"{both(first[0], second[0])} were fitted to different rows ({counts}), so they cannot be compared. {remedy}."
    )


def _labels(fit: Fit) -> pd.Index:
    return row_labels(fit.frame)[fit.rows]


def same_response(a: Fit, b: Fit) -> bool:
    """Whether two fits to equally many rows model the same values, row for row or label for label."""
    first = a.sample.response
    second = b.sample.response
    if not first.same_values(second) and np.all((places := _labels(b).get_indexer(_labels(a))) >= 0):
        second = second.take(places)
    return first.same_values(second) and first.same_trials(second)


def both(first: Any, second: Any) -> str:
    """The names of two fits, for a message."""
    return f"{clip(str(first))!r} and {clip(str(second))!r}"


def why_likelihoods_differ(named: NamedFits) -> str:
    """The cause and the remedy, if the fits' likelihoods are not those of the same values."""
    first_label, first = named[0]
    for label, fit in named[1:]:
        opening = f"The likelihoods, AIC and BIC of {both(first_label, label)} cannot be compared"
        if not same_response(first, fit):
            responses = both(first.sample.response.name, fit.sample.response.name)
            return (
                f"{opening}: they model different responses, {responses}. To compare a model of log(y) with one of "
                "y, validate it within original_scale()."
            )
        if set(first.trained.design.terms.strata) != set(fit.trained.design.terms.strata):
            return f"{opening}: they have different strata. Compare them by cv and compare."
        restricted = [each.model.for_likelihood_ratio() is not each.model for each in (first, fit)]
        same_columns = set(first.trained.design.names) == set(fit.trained.design.names)
        if any(restricted) and not (all(restricted) and same_columns):
            return (
                f"{opening}: a REML criterion compares only with another for the same fixed effects. Fit with "
                "REML=False, or use anova."
            )
    return ""


def as_fit(fit: Any, verb: str) -> Fit:
    """Refuse anything but a fit, saying how to get one."""
    if isinstance(fit, Fit):
        return fit
    remedy = "Give the model its data, or call .fit(data)." if isinstance(fit, Model) else "For a result use final_fit."
    raise RvalidError(f"{verb} needs a fit, such as lm('y ~ x', data), not {type(fit).__name__}. {remedy}")
