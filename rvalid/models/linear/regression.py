"""Linear and generalised linear models."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

from rvalid.arrays import Floats
from rvalid.families import Family, as_family, gaussian
from rvalid.formula.values.vectors import Value
from rvalid.frames import Data, PerRow
from rvalid.metrics.metric import Measure
from rvalid.models.base.fold_results import FoldResults, Want
from rvalid.models.base.formula_model import FormulaModel
from rvalid.models.base.model import Fit, Model, Setting, fit_or_specify
from rvalid.models.base.model_functions import family_model_function, model_function
from rvalid.models.base.sample import Sample
from rvalid.models.base.term_tests import HasKnownFamily
from rvalid.models.base.traits import Traits
from rvalid.models.linear.fitting import estimate
from rvalid.models.linear.shortcuts.bias_adjustment import mean_losses
from rvalid.models.linear.shortcuts.distributions import as_poisson_counts, with_leave_one_out_bounds
from rvalid.models.linear.shortcuts.fold_problem import FoldProblem
from rvalid.models.linear.shortcuts.folds import solve_folds
from rvalid.models.linear.trained import TrainedRegression
from rvalid.numerics.linalg import GLM_TOLERANCE, LM_TOLERANCE
from rvalid.responses.by_family import check_event, family_response
from rvalid.responses.response import Response
from rvalid.splits.folds import Splits


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Regression(FormulaModel, HasKnownFamily):
    """The specification of an `lm`, which has no family, or of a `glm`."""

    family: Family | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.family is not None:
            object.__setattr__(self, "family", as_family(self.family))
        check_event(self.event, self.distribution)

    def __repr__(self) -> str:
        return self.describe("lm") if self.family is None else self.describe("glm", f"family={self.family!r}")

    @property
    def distribution(self) -> Family:
        return self.family or gaussian

    @property
    def tolerance(self) -> float:
        return LM_TOLERANCE if self.family is None else GLM_TOLERANCE

    @property
    def traits(self) -> Traits:
        return Traits(
            blurs_ties=True,
            has_coefficients=True,
            has_distribution=self.distribution.predicts_spread,
            family=self.distribution,
            libraries=("statsmodels",),
        )

    def kind(self, setting: Setting) -> str:
        if self.family is None:
            return "a linear regression, fitted by least squares,"
        return f"a generalised linear model ({self.family.words} family, {self.family.link} link)"

    def code_response(self, name: str, value: Value, weights: Floats | None) -> Response:
        return family_response(name, value, self.distribution, self.event, weights)

    def train(self, sample: Sample) -> TrainedRegression:
        fields = estimate(self, sample, self.distribution, self.tolerance)
        return TrainedRegression(**fields, is_lm=self.family is None)

    def shortcut(self, sample: Sample, splits: Splits, want: Want, tick: Callable[[int], Any]) -> FoldResults | str:
        wants_bounds = sample.prediction_level is not None and want != "coefficients"
        is_poisson = self.traits.has_distribution and not self.distribution.has_dispersion
        if wants_bounds and not is_poisson and (want != "test" or not splits.complementary or splits.n_test.max() > 1):
            return "prediction intervals need each fold's own fit"
        results = solve_folds(self._fold_problem(sample, splits, want, tick))
        if isinstance(results, str) or not (is_poisson or wants_bounds):
            return results
        if is_poisson:
            return as_poisson_counts(results, sample.prediction_level)
        assert sample.prediction_level is not None
        return with_leave_one_out_bounds(results, self.train(sample).leave_one_out(), splits, sample.prediction_level)

    def losses_on_all_rows(self, sample: Sample, splits: Splits) -> dict[Measure, Floats]:
        return mean_losses(self._fold_problem(sample, splits, "test", lambda _: None), sample.sampling_weights)

    def _fold_problem(self, sample: Sample, splits: Splits, want: Want, tick: Callable[[int], Any]) -> FoldProblem:
        variables, design = self.learn(sample)
        y = sample.response.values
        weights = self.fitting_weights(sample)
        return FoldProblem(
            sample.table, variables, design, y, weights, self.distribution, self.tolerance, splits, want, tick
        )


@model_function
def lm(
    formula: str,
    data: Data | None = None,
    *,
    weights: PerRow | None = None,
    subset: str | None = None,
    offset: str | None = None,
    env: Mapping[str, object] | None = None,
) -> Model | Fit:
    """A linear model, fitted by least squares. In R: ``lm``.

    Parameters
    ----------
    formula
        An R formula, such as ``"mpg ~ poly(horsepower, 2) + factor(origin)"``.
    data
        A DataFrame, a dict of columns or a polars frame. Without it the result is a specification, to be passed
        to `cv` or fitted with ``.fit(data)``.
    weights
        Prior weights: a column name, an R expression such as ``"1 / x"``, or a number for each row.
    subset, offset
        R expressions in quotes: which rows to use, as in ``"year > 75"``, and a known part of the linear predictor,
        as in ``"log(exposure)"``.
    env
        Values and functions that the formula names and the data lack.

    Examples
    --------
    >>> coef(lm("mpg ~ horsepower", dataset("auto"))).round(4).to_dict()
    {'(Intercept)': 39.9359, 'horsepower': -0.1578}
    """
    model = Regression(formula=formula, weights=weights, subset=subset, offset=offset, env=env)
    return fit_or_specify(model, data)


@family_model_function
def glm(
    formula: str,
    family: Family | str = gaussian,
    data: Data | None = None,
    *,
    weights: PerRow | None = None,
    event: Hashable = None,
    subset: str | None = None,
    offset: str | None = None,
    env: Mapping[str, object] | None = None,
) -> Model | Fit:
    """A generalised linear model. In R: ``glm``.

    Parameters
    ----------
    formula, data, weights, subset, offset, env
        As for `lm`. A binomial response is two classes, ``cbind(successes, failures)``, or a proportion with the
        trials as weights.
    family
        `gaussian`, `binomial`, `poisson`, `Gamma`, `inverse_gaussian`, `quasibinomial` or `quasipoisson`: bare,
        as text, or called with a link, as in ``binomial(link="probit")``. As in R, if the family is named, the
        data may come second. For a negative binomial use `glm_nb`.
    event
        The class whose probability is modelled. By default 1, True or the second level.

    Examples
    --------
    >>> coef(glm("hurricane ~ temp", binomial, dataset("hurricanes"))).round(2).to_dict()
    {'(Intercept)': -37.3, 'temp': 1.75}
    """
    model = Regression(
        formula=formula,
        family=as_family(family),
        weights=weights,
        event=event,
        subset=subset,
        offset=offset,
        env=env,
    )
    return fit_or_specify(model, data)
