"""Likelihood ratio tests of terms, for any model that can be fitted again without them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rvalid.errors import RvalidError
from rvalid.fits.terms.statistics import changes, likelihood_ratio_test
from rvalid.formula.terms import Term
from rvalid.formula.writing import write_formula
from rvalid.models.base.abilities import HasLikelihood, LogLikelihood
from rvalid.models.base.model import Model
from rvalid.models.base.term_tests import HasTerms
from rvalid.text import clip


def refuse_f(test: str | None) -> None:
    if test == "F":
        raise RvalidError("test='F' is for an lm, or a glm with an estimated dispersion. Leave it out.")


def comparable_likelihood(fit: HasTerms) -> LogLikelihood:
    """The fit's own, unless that cannot be set against one of other terms, as a REML criterion cannot."""
    model = fit.model.for_likelihood_ratio()
    return fit.log_likelihood() if model is fit.model else _refitted(fit, model)


def _with_terms(fit: HasTerms, terms: Sequence[Term]) -> LogLikelihood:
    formula = write_formula(fit.design.terms, terms)
    # The formula now has the offset among its terms.
    return _refitted(fit, fit.model.for_likelihood_ratio().with_arguments({"formula": formula, "offset": None}))


def _refitted(fit: HasTerms, model: Model) -> LogLikelihood:
    trained = model.train(fit.sample)
    if any(note.kind == "unconverged" for note in trained.notes):
        raise RvalidError(f"The test needs the fit of {clip(model.label)!r}, which did not converge. Try fewer terms.")
    found = trained.can(HasLikelihood)
    assert found is not None
    return found.log_likelihood()


def in_sequence(fit: HasTerms) -> pd.DataFrame:
    """Each term added to those before it."""
    terms = fit.design.terms.terms
    likelihoods = [*(_with_terms(fit, terms[:end]) for end in range(len(terms))), comparable_likelihood(fit)]
    table = between(likelihoods).drop(columns=["parameters", "aic", "bic"])
    table.insert(0, "term", ["NULL", *map(":".join, terms)])
    return table


def between(likelihoods: Sequence[LogLikelihood]) -> pd.DataFrame:
    """Each fit against the smaller one before it."""
    value, parameters, _ = np.transpose(likelihoods)
    df = changes(parameters)
    columns = {
        "parameters": parameters,
        "aic": [each.aic for each in likelihoods],
        "bic": [each.bic for each in likelihoods],
        "log_lik": value,
        "df": df,
    }
    return pd.DataFrame(columns | likelihood_ratio_test(2 * changes(value), df))


def dropping(fit: HasTerms, labels: Sequence[str]) -> pd.DataFrame:
    """The whole fit, and then the fit without each term."""
    terms = fit.design.terms.terms
    likelihoods = [comparable_likelihood(fit)]
    likelihoods += [_with_terms(fit, [term for term in terms if ":".join(term) != label]) for label in labels]
    value, parameters, _ = np.transpose(likelihoods)
    df = parameters[0] - parameters
    df[0] = np.nan
    columns = {"term": ["<none>", *labels], "df": df, "aic": [each.aic for each in likelihoods]}
    return pd.DataFrame(columns | likelihood_ratio_test(2 * (value[0] - value), df))
