"""A model of log(y) or the like, as a model of y."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rvalid.arguments import flag
from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.formula.design import check_finite
from rvalid.formula.evaluator import Evaluator
from rvalid.formula.inverses import Inverse, inverse_of
from rvalid.formula.parser import parse_formula
from rvalid.formula.syntax import Node, deparse, names_in
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Numbers
from rvalid.frames import Data
from rvalid.models.base.abilities import (
    HasCoefficients,
    HasDistribution,
    HasInference,
    HasProfile,
    HasRandomEffects,
    WrapsOutOfBag,
)
from rvalid.models.base.fold_results import out_of_bag_means
from rvalid.models.base.model import Fit, Model, NullOf, Setting
from rvalid.models.base.sample import Sample
from rvalid.models.base.specification import Specification
from rvalid.models.base.trained import Ability, Trained
from rvalid.models.base.traits import Traits
from rvalid.models.base.wrappers import Wrapped, Wrapper, without_random_effects
from rvalid.models.base.written_rules import HasRule, rule_of
from rvalid.procedures.base_models import TrainsTogether, map_base_models, train_together, wrapped
from rvalid.procedures.smearing import NO_ERRORS, ErrorDistribution, errors_for, smeared, written_smearing
from rvalid.rules.rule import Rule
from rvalid.rules.scales import TRANSFORMED, BackTransformingRule, Smearing
from rvalid.text import clip

_OF_THE_COEFFICIENTS = (HasCoefficients, HasInference, HasProfile, HasRandomEffects)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class OriginalScale(Wrapper, TrainsTogether):
    """The specification that `original_scale` makes."""

    smearing: bool

    def __post_init__(self) -> None:
        flag("smearing", self.smearing)

    def __repr__(self) -> str:
        return f"original_scale({self.inner!r}{'' if self.smearing else ', smearing=False'})"

    @property
    def traits(self) -> Traits:
        inner = self.inner.traits
        return replace(inner, is_fixed=inner.is_fixed and not self.smearing, family=None, has_out_of_bag=False)

    @property
    def _transformed(self) -> str:
        return deparse(_response(self.inner.parts()[0]))

    def parts(self) -> Sequence[Specification]:
        """The formulas with the response as it is scored."""
        parts = []
        for part in self.inner.parts():
            predictors = parse_formula(part.formula).predictors
            parts.append(replace(part, formula=f"{deparse(_inverse(part).original)} ~ {deparse(predictors)}"))
        return parts

    def steps(self, setting: Setting) -> list[str]:
        how = "by the inverse function alone"
        if self.smearing:
            how = f"with Duan's smearing over the residuals of {setting.training_set}"
        back = f"Its predictions of {self._transformed} were returned to the scale of {setting.response.name} {how}."
        return [*self.inner.steps(setting), back]

    def baseline(self, null_of: NullOf) -> Model | None:
        null = self.inner.baseline(null_of)
        return None if null is None else replace(self, inner=null)

    def train_together(self, samples: Sequence[Sample]) -> Sequence[Trained]:
        part, table = self.inner.parts()[0], samples[0].table
        response = part.response_in(table)
        check_finite(self._transformed, Numbers(response.values))
        inverse = _inverse(part).for_rows(_response(part), Evaluator(table, part.env, {}))
        modelled = [replace(sample, response=response) for sample in samples]
        fits = train_together(self.inner, modelled)
        return [self._back_transformed(fit, sample, inverse) for fit, sample in zip(fits, modelled, strict=True)]

    def _back_transformed(self, fit: Trained, sample: Sample, inverse: Inverse) -> Trained:
        weights = self.inner.parts()[0].prior_weights(sample.table)

        def errors_of(fitted: Floats) -> ErrorDistribution:
            residuals = sample.response.values - fitted
            counted = np.isfinite(residuals) if weights is None else np.isfinite(residuals) & (weights > 0)
            return errors_for(inverse, residuals[counted])

        fixed = without_random_effects(fit)
        return BackTransformed.around(
            fit,
            inverse=inverse,
            errors=errors_of(_fitted(fit, sample)) if self.smearing else NO_ERRORS,
            new_cluster_errors=errors_of(fixed.predict(sample.table)) if self.smearing and fixed else None,
            transformed=self._transformed,
        )


def _response(part: Specification) -> Node:
    response = parse_formula(part.formula).response
    assert response is not None
    return response


def _inverse(part: Specification) -> Inverse:
    return inverse_of(_response(part), part.env)


def _fitted(fit: Trained, sample: Sample) -> Floats:
    """A forest follows its own rows too closely for their residuals to stand for those of new ones."""
    means = out_of_bag_means(fit, sample.table)
    return fit.fitted(sample) if means is None else means


@dataclass(frozen=True, eq=False, kw_only=True)
class BackTransformed(Wrapped, HasDistribution, HasRule, WrapsOutOfBag):
    """Its coefficients are still those of the `transformed` response.

    Where a mixed model has no random effect for a row, that effect is part of the error. Such a row is smeared over
    the residuals from the fixed effects, the `new_cluster_errors`.
    """

    inverse: Inverse
    errors: ErrorDistribution
    new_cluster_errors: ErrorDistribution | None
    transformed: str

    def can(self, ability: type[Ability]) -> Ability | None:
        if ability is HasDistribution and self.inner.can(ability) is None:
            return None
        if isinstance(self, ability):
            return self
        return self.inner.can(ability) if ability in _OF_THE_COEFFICIENTS else None

    def prediction_bounds(self, table: Table, level: float) -> Floats:
        """Quantiles pass through a function that only rises or only falls."""
        spread = self.inner.can(HasDistribution)
        assert spread is not None
        transformed = spread.prediction_bounds(table, level)
        bounds = self.inverse.apply(transformed)
        # Past the end of the transformation's range, as below 0 for 1 / y, the response is unbounded.
        is_beyond = np.isnan(bounds) & ~np.isnan(transformed)
        sides = np.sign(np.where(is_beyond, bounds[:, ::-1], 0))
        return np.sort(np.where(is_beyond, np.where(sides < 0, -np.inf, np.inf), bounds), axis=1)

    def why_not(self, ability: type) -> str:
        if not self.inner.can(ability):
            return self.inner.why_not(ability)
        return f"That is known only on the scale of {self.transformed}. Fit the model without original_scale."

    def predict(self, table: Table) -> Floats:
        return self._means(self.inner.predict(table), table)

    def pooled(self, fits: Sequence[Trained], table: Table) -> Floats:
        """The mean prediction on the transformed scale, smeared over the residuals of every imputation."""
        own = [(found, fit.inputs(table)) for fit in fits if (found := fit.can(BackTransformed))]
        predicted = np.mean([fit.inner.predict(inputs) for fit, inputs in own], axis=0)
        return np.asarray(np.mean([fit._means(predicted, inputs) for fit, inputs in own], axis=0))

    def rule(self, training: Table) -> Rule:
        def smearing(errors: ErrorDistribution, model: Trained) -> Smearing:
            fitted = model.predict(training) if len(errors.values) > 1 else np.empty(0)
            return written_smearing(self.inverse, errors, fitted)

        inner, fixed = rule_of(self.inner, training), without_random_effects(self.inner)
        for_new = smearing(self.new_cluster_errors, fixed) if self.new_cluster_errors and fixed else None
        return BackTransformingRule(
            inner, self.inverse.written(TRANSFORMED), smearing(self.errors, self.inner), for_new
        )

    def _means(self, predicted: Floats, table: Table) -> Floats:
        means = self._back(predicted, self.errors)
        if self.new_cluster_errors and (fixed := without_random_effects(self.inner)):
            is_new = self.inner.predict(table) == fixed.predict(table)
            means[is_new] = self._back(predicted[is_new], self.new_cluster_errors)
        return means

    def fitted(self, sample: Sample) -> Floats:
        if self.new_cluster_errors:
            return self.predict(sample.table)
        return self._back(self.inner.fitted(sample), self.errors)

    def out_of_bag_means(self, table: Table) -> Floats | None:
        means = out_of_bag_means(self.inner, table)
        return None if means is None else self._back(means, self.errors)

    def _back(self, predicted: Floats, errors: ErrorDistribution) -> Floats:
        means = smeared(self.inverse, predicted, errors)
        if len(lost := predicted[np.isnan(means) & ~np.isnan(predicted)]):
            remedy = "Try smearing=False, or model" if len(errors.values) > 1 else "Model"
            raise RvalidError(
                f"A prediction of {lost[0]:.4g} is too near to values that {clip(self.transformed)} cannot take for it "
                f"to be transformed back. {remedy} the log of the response."
            )
        return means

    @property
    def caveats(self) -> tuple[str, ...]:
        return (*self.inner.caveats, f"The coefficients are those of the model of {self.transformed}.")


def original_scale(model: Model | Fit, *, smearing: bool = True, data: Data | None = None) -> Model | Fit:
    """A model of ``log(y)``, ``sqrt(y)`` or the like that predicts `y`, and so can be compared with a model of `y`.

    In R: ``exp(predict(fit, new)) * mean(exp(resid(fit)))``, or ``Hmisc::smearingEst``.

    Parameters
    ----------
    model
        Its response may be a logarithm, a root, a power, ``qlogis``, ``asinh`` or arithmetic with constants, one
        within another. A model whose response is not transformed is left as it is. A fit gives a fit.
    smearing
        Whether to predict the mean, by averaging over the training residuals, which assumes that their spread is
        constant. False applies only the inverse function, which gives about the median.
    data
        If given, the result is a fit.

    Examples
    --------
    >>> models = {"plain": lm("mpg ~ weight + year"), "log": original_scale(lm("log(mpg) ~ weight + year"))}
    >>> summary(cv(models, dataset("auto"), seed=1), metrics="rmse").estimate.round(2).tolist()
    [3.45, 3.05]
    """
    flag("smearing", smearing)

    def scaled(inner: Model) -> Model:
        if len(set(map(_transformation, inner.parts()))) > 1:
            return map_base_models(inner, scaled)
        if not _inverse(inner.parts()[0]).steps:
            return inner
        return OriginalScale(inner=inner, smearing=smearing)

    if isinstance(model, Fit) and data is None and not model.sample.table.n:
        return _published_on_scale(model, scaled(model.model))
    return wrapped("original_scale", model, data, scaled)


def _published_on_scale(fit: Fit, model: Model) -> Fit:
    """The inverse function alone needs no rows."""
    if not isinstance(model, OriginalScale) or model is fit.model:
        return fit
    if model.smearing:
        raise RvalidError(
            "A saved or published model has no residuals to smear over. Use smearing=False, or give it rows with data=."
        )
    part = fit.model.parts()[0]
    inverse = _inverse(part)
    trained = BackTransformed.around(
        fit.trained, inverse=inverse, errors=NO_ERRORS, new_cluster_errors=None, transformed=deparse(_response(part))
    )
    response = replace(fit.sample.response, name=deparse(inverse.original))
    return replace(fit, model=model, sample=replace(fit.sample, response=response), trained=trained)


def _transformation(part: Specification) -> str:
    """The response with its constants, in which candidates may differ, as by the power in I(y^p)."""
    response = _response(part)
    return repr([response, *(part.env.get(name) for name in names_in(response))])
