"""`lmer` and `glmer`."""

from collections.abc import Hashable, Mapping

from rvalid.errors import RvalidError
from rvalid.families import Family
from rvalid.frames import Data, PerRow
from rvalid.models.base.model import Fit, Model, fit_or_specify
from rvalid.models.base.model_functions import family_model_function, model_function
from rvalid.models.mixed.model import MixedModel, mixed_family


@model_function
def lmer(
    formula: str,
    data: Data | None = None,
    *,
    REML: bool = True,
    weights: PerRow | None = None,
    subset: str | None = None,
    offset: str | None = None,
    env: Mapping[str, object] | None = None,
) -> Model | Fit:
    """A linear mixed model. In R: ``lme4::lmer``.

    A cluster seen in training is predicted with its random effects, and a new one with effects of 0. So `cv`
    validates for new cases of known clusters, and with ``groups=`` for new clusters.

    Parameters
    ----------
    formula
        With lme4's random terms: ``(1 | g)``, ``(x | g)``, ``(x || g)``, ``(1 | a/b)`` and ``(1 | a:b)``.
    REML
        False fits by maximum likelihood.
    data, weights, subset, offset, env
        As for `lm`.

    Examples
    --------
    >>> fit = lmer("mpg ~ weight + (1 | year)", dataset("auto"))
    >>> tidy(fit, effects="ran_pars").round(2)
          group             term  estimate
    0      year  sd__(Intercept)      3.32
    1  Residual  sd__Observation      3.16
    """
    model = MixedModel(formula=formula, REML=REML, weights=weights, subset=subset, offset=offset, env=env)
    return fit_or_specify(model, data)


@family_model_function
def glmer(
    formula: str,
    family: Family | str | None = None,
    data: Data | None = None,
    *,
    weights: PerRow | None = None,
    event: Hashable = None,
    subset: str | None = None,
    offset: str | None = None,
    env: Mapping[str, object] | None = None,
) -> Model | Fit:
    """A generalised linear mixed model, fitted by Laplace's approximation. In R: ``lme4::glmer``.

    Parameters
    ----------
    formula
        As for `lmer`, with any response that `glm` takes.
    family
        `binomial` or `poisson`, with any of their links. As in lme4, it may also come after the data.
    data, weights, event, subset, offset, env
        As for `glm`.

    Examples
    --------
    >>> coef(glmer("mpg > 25 ~ I(weight / 1000) + (1 | year)", binomial, dataset("auto"))).round(1).tolist()
    [14.7, -5.8]
    """
    if isinstance(data, Family | str) and not isinstance(family, Family | str):  # lme4's order.
        family, data = data, family
    family = mixed_family(family)
    if family.is_linear:
        raise RvalidError("A mixed model with the gaussian family is linear. Use lmer().")
    model = MixedModel(
        formula=formula,
        family=family,
        weights=weights,
        event=event,
        subset=subset,
        offset=offset,
        env=env,
    )
    return fit_or_specify(model, data)
