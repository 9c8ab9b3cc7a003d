"""Negative binomial regression, for counts that vary more than Poisson counts do."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import choice
from rvalid.arrays import Floats
from rvalid.families import NegativeBinomial, poisson
from rvalid.formula.values.vectors import Value
from rvalid.frames import Data, PerRow
from rvalid.models.base.abilities import LogLikelihood
from rvalid.models.base.fold_results import FoldResults, Want
from rvalid.models.base.formula_model import FormulaModel
from rvalid.models.base.model import Fit, Model, NullOf, Setting, fit_or_specify
from rvalid.models.base.model_functions import model_function
from rvalid.models.base.notes import Note
from rvalid.models.base.recalibrating import HasOwnRecalibration
from rvalid.models.base.sample import Sample
from rvalid.models.base.traits import Traits
from rvalid.models.linear.estimates import GlmEstimates
from rvalid.models.linear.fitting import estimate
from rvalid.models.linear.theta import estimate_theta, family_for, theta_std_error
from rvalid.models.linear.trained import TrainedRegression
from rvalid.numerics.linalg import GLM_TOLERANCE
from rvalid.responses.by_family import check_event, family_response
from rvalid.responses.response import Response
from rvalid.splits.folds import Splits

_NO_OVERDISPERSION = Note(
    "no overdispersion",
    message="The counts vary no more than Poisson counts would{where}, so theta is infinite and the fit is that of "
    "glm(..., family=poisson).",
)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class NegativeBinomialRegression(FormulaModel):
    """The specification of a `glm_nb`."""

    link: str = "log"

    def __post_init__(self) -> None:
        super().__post_init__()
        choice("link", self.link, NegativeBinomial.links)
        check_event(self.event, poisson)

    def __repr__(self) -> str:
        return self.describe("glm_nb") if self.link == "log" else self.describe("glm_nb", f"link={self.link!r}")

    @property
    def traits(self) -> Traits:
        return Traits(
            blurs_ties=True,
            has_coefficients=True,
            has_distribution=True,
            family=poisson(self.link),
            libraries=("statsmodels",),
        )

    def kind(self, setting: Setting) -> str:
        return f"a negative binomial regression ({self.link} link, theta by maximum likelihood)"

    def baseline(self, null_of: NullOf) -> Model | None:
        """It has a theta of its own, or the overdispersion would be credited to the predictors."""
        if (null := super().baseline(null_of)) is None:
            return None
        (part,) = null.parts()
        return NegativeBinomialRegression(formula=part.formula, link=self.link, env=part.env, weights=part.weights)

    def code_response(self, name: str, value: Value, weights: Floats | None) -> Response:
        return family_response(name, value, poisson, None, weights)

    def shortcut(self, sample: Sample, splits: Splits, want: Want, tick: Callable[[int], Any]) -> FoldResults | str:
        return "each fold estimates its own theta"

    def train(self, sample: Sample) -> "TrainedNegativeBinomial":
        fields = estimate(self, sample, poisson(self.link), GLM_TOLERANCE)
        start = GlmEstimates(**fields)
        theta, settled = estimate_theta(start.likelihood_on(start.root.T @ start.columns), start.eta[start.weights > 0])
        if theta == np.inf:
            fields["notes"].append(_NO_OVERDISPERSION)
        else:
            fields = estimate(self, sample, family_for(theta, self.link), GLM_TOLERANCE, to_maximum=True)
        if not settled and not any(note.kind in ("separated", "unconverged") for note in fields["notes"]):
            fields["notes"].append(Note("unconverged"))
        return TrainedNegativeBinomial(**fields, theta=theta)


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedNegativeBinomial(TrainedRegression, HasOwnRecalibration):
    """As in MASS, the coefficients' standard errors and intervals take theta as known."""

    theta: float

    @property
    def count_dispersion(self) -> float:
        return 1 / self.theta

    def recalibration(self, formula: str) -> Model:
        return NegativeBinomialRegression(formula=formula, link=self.family.link)

    def log_likelihood(self) -> LogLikelihood:
        likelihood = super().log_likelihood()
        return likelihood._replace(parameters=likelihood.parameters + 1)

    def glance(self) -> dict[str, Any]:
        std_error = np.nan
        if self.theta < np.inf:
            std_error = theta_std_error(self.y, self.family.mean(self.eta), self.weights, self.theta)
        return super().glance() | {"theta": self.theta, "theta_std_error": std_error}

    def printout(self, coefficients: pd.DataFrame, deleted: list[str]) -> list[list[str]]:
        row = self.glance()
        theta = [f"    Theta:  {row['theta']:.4g}", f"Std. Err.:  {row['theta_std_error']:.3g}"]
        return [*super().printout(coefficients, deleted), theta, [f"2 x log-likelihood:  {2 * row['log_lik']:.3f}"]]


@model_function
def glm_nb(
    formula: str,
    data: Data | None = None,
    *,
    link: str = "log",
    weights: PerRow | None = None,
    subset: str | None = None,
    offset: str | None = None,
    env: Mapping[str, object] | None = None,
) -> Model | Fit:
    """A negative binomial regression, whose variance is mu + mu² / theta. In R: ``MASS::glm.nb``.

    Each fold estimates its own theta, and `glance` gives that of a fit. Predictions are scored by the Poisson
    deviance, so that they can be compared with those of a Poisson `glm`.

    Parameters
    ----------
    formula, data, weights, subset, offset, env
        As for `lm`. The response is a count.
    link
        "log", "sqrt" or "identity".

    Examples
    --------
    >>> fit = glm_nb("visits ~ 1", {"visits": [0, 0, 1, 1, 2, 4, 7, 17]})
    >>> glance(fit).theta.round(3).item()
    0.623
    """
    model = NegativeBinomialRegression(
        formula=formula, link=link, weights=weights, subset=subset, offset=offset, env=env
    )
    return fit_or_specify(model, data)
