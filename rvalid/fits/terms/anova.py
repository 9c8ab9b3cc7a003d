"""R's `anova` and `drop1`, which choose the kind of table by what the fits can do."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from rvalid.arguments import choice
from rvalid.errors import RvalidError
from rvalid.fits.given_fits import Fits, NamedFits, able, comparable_fits
from rvalid.fits.terms import by_covariance, by_deviance, by_likelihood, by_smooths
from rvalid.fits.terms.nesting import check_nested
from rvalid.fits.tidy import with_notes
from rvalid.formula.parser import parse_formula
from rvalid.formula.terms import Terms, all_terms, droppable
from rvalid.formula.writing import update_formula, write_formula
from rvalid.models.base.model import Fit
from rvalid.models.base.smooth_terms import HasSmooths
from rvalid.models.base.term_tests import HasDeviance, HasTerms, HasVariances
from rvalid.text import clip, quoted

_COUNTS = ["df", "df_residual", "parameters"]


def anova(fit: Fits, *fits: Fit, test: str | None = None) -> pd.DataFrame:
    """Test the terms of one fit in their order, or nested fits against one another. In R: ``anova``.

    The table ends in `statistic` and `p_value`: F where a dispersion is estimated, and otherwise the likelihood
    ratio. Fits that are compared by their likelihoods are put in order of size, and a REML fit is made again by
    maximum likelihood. A test of a variance, or of a negative binomial against a Poisson, is conservative.
    Fits that are not nested, or have robust variances, are refused. After selection or a single imputation the tests
    are NaN.

    As in lme4, one mixed model gets F statistics and no p-values: `drop1` tests its terms. As in MASS, the terms of
    one `glm_nb` are tested at its own theta. As in mgcv, each term of one `gam` is tested given all the others.

    Parameters
    ----------
    fit, fits
        One fit, or several to the same rows, which may come in a list or a dict.
    test
        ``"F"``, or ``"Chisq"`` or ``"LRT"`` for the likelihood ratio.

    Examples
    --------
    >>> auto = dataset("auto")
    >>> table = anova(lm("mpg ~ horsepower", auto), lm("mpg ~ poly(horsepower, 2)", auto))
    >>> table[["model", "rss", "statistic"]].round(1)
                           model     rss  statistic
    0           mpg ~ horsepower  9385.9        NaN
    1  mpg ~ poly(horsepower, 2)  7442.0      101.6
    """
    _check_test(test)
    named = comparable_fits(fit, fits, "anova")
    table = _between(named, test) if len(named) > 1 else _in_sequence(named[0][1], test)
    return _finished(table, [each for _, each in named])


def _testable(fit: Fit, verb: str) -> HasTerms:
    tested = able(fit, HasTerms, verb)
    if tested.has_robust_variance:
        raise RvalidError(
            f"{verb} does not apply to {fit.model!r}. Its weights are not whole numbers, so its variances are robust "
            "and its likelihood ratios are not chi-squared. Use the Wald tests of tidy."
        )
    return tested


def _in_sequence(fit: Fit, test: str | None) -> pd.DataFrame:
    if smoothed := fit.trained.can(HasSmooths):
        return by_smooths.each_term(smoothed, test)
    tested = _testable(fit, "anova")
    if linear := fit.trained.can(HasDeviance):
        return by_deviance.in_sequence(linear, test)
    if fit.trained.can(HasVariances) and test in (None, "F"):
        return by_covariance.in_sequence(fit)
    by_likelihood.refuse_f(test)
    return by_likelihood.in_sequence(tested)


def _between(named: NamedFits, test: str | None) -> pd.DataFrame:
    if any(fit.trained.can(HasSmooths) for _, fit in named):
        return by_smooths.between(named, test)
    tested = [(label, _testable(fit, "anova")) for label, fit in named]
    check_nested(tested)
    linear = [found for _, fit in named if (found := fit.trained.can(HasDeviance))]
    if len(linear) == len(named) and all(each.family == linear[0].family for each in linear):
        table = by_deviance.between(linear, test)
        labels = [label for label, _ in named]
    else:
        by_likelihood.refuse_f(test)
        measured = [(label, by_likelihood.comparable_likelihood(fit)) for label, fit in tested]
        measured.sort(key=lambda pair: pair[1].parameters)
        table = by_likelihood.between([likelihood for _, likelihood in measured])
        labels = [label for label, _ in measured]
    table.insert(0, "model", pd.Series(labels))
    return table


def drop1(fit: Fit, scope: str | Sequence[str] | None = None, *, test: str | None = None) -> pd.DataFrame:
    """Test each term by fitting the same rows without it. In R: ``drop1``.

    The first row, "<none>", is the whole fit. As in R, an lm's `aic` leaves out a constant that `AIC` has.

    Parameters
    ----------
    fit
        Any fit that has a likelihood.
    scope
        The terms to drop, as a formula such as ``"~ a + b"`` or a list. By default, those within no interaction.
    test
        As for `anova`.

    Examples
    --------
    >>> drop1(lm("mpg ~ weight + acceleration", dataset("auto")))[["term", "aic", "statistic"]].round(1)
               term     aic  statistic
    0        <none>  1144.4        NaN
    1        weight  1536.5      674.2
    2  acceleration  1151.5        9.2
    """
    _check_test(test)
    tested = _testable(fit, "drop1")
    labels = _terms_in(scope, tested.design.terms)
    if linear := fit.trained.can(HasDeviance):
        return _finished(by_deviance.dropping(linear, labels, test), [fit])
    by_likelihood.refuse_f(test)
    return _finished(by_likelihood.dropping(tested, labels), [fit])


def _terms_in(scope: Any, terms: Terms) -> list[str]:
    if scope is None:
        return [":".join(term) for term in droppable(terms.terms)]
    if isinstance(scope, list | tuple) and scope and all(isinstance(label, str) for label in scope):
        scope = " + ".join(scope)
    if not isinstance(scope, str):
        raise RvalidError(f"scope must be a formula such as '~ a + b', or a list of terms, not {clip(repr(scope))}.")
    formula = update_formula(write_formula(terms, terms.terms), scope if "~" in scope else f"~ {scope}")
    own = {frozenset(term): ":".join(term) for term in terms.terms}
    specials = {*terms.strata, *(bar.label for bar in terms.bars)}
    wanted = [term for term in all_terms(parse_formula(formula), ()).terms if not set(term) <= specials]
    if unknown := [":".join(term) for term in wanted if frozenset(term) not in own]:
        raise RvalidError(f"The model has no term {quoted(unknown, last='or')}. Its terms are {quoted(own.values())}.")
    return [own[frozenset(term)] for term in wanted]


def _check_test(test: Any) -> None:
    if test is not None:
        choice("test", test, ["F", "Chisq", "LRT"])


def _finished(table: pd.DataFrame, fits: list[Fit]) -> pd.DataFrame:
    """With whole degrees of freedom, and with what a reader of the p-values should know."""
    for name in table.columns.intersection(_COUNTS):
        if table[name].notna().all() and (table[name] % 1 == 0).all():
            table[name] = table[name].astype(int)
    return with_notes(table, *fits)
