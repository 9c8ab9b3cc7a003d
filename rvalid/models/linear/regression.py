"""Linear and generalised linear models."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.families import Family, as_family, gaussian
from rvalid.formula.values.vectors import Value
from rvalid.models.fold_results import FoldResults, Want
from rvalid.models.formula_model import FormulaModel
from rvalid.models.linear import engine
from rvalid.models.linear.likelihood import Likelihood
from rvalid.models.linear.linalg import independent, lengths, triangle
from rvalid.models.linear.shortcuts.folds import solve_folds
from rvalid.models.linear.shortcuts.task import Task
from rvalid.models.linear.trained import TrainedRegression
from rvalid.models.model import Fit, Setting, fit_or_specify
from rvalid.models.notes import Note
from rvalid.models.sample import Sample
from rvalid.models.traits import Traits
from rvalid.responses.by_family import check_event, family_response
from rvalid.responses.response import Response
from rvalid.splits.folds import Splits


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Regression(FormulaModel):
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
        """R's thresholds for calling a column aliased."""
        return 1e-7 if self.family is None else 1e-11

    @property
    def traits(self) -> Traits:
        return Traits(blurs_ties=True, has_coefficients=True, family=self.distribution, libraries=("statsmodels",))

    def kind(self, setting: Setting) -> str:
        if self.family is None:
            return "a linear regression, fitted by least squares,"
        return f"a generalised linear model ({self.family.words} family, {self.family.link} link)"

    def code_response(self, name: str, value: Value, weights: Floats | None) -> Response:
        return family_response(name, value, self.distribution, self.event, weights)

    def train(self, sample: Sample) -> TrainedRegression:
        from scipy.linalg import solve_triangular

        variables, design = self.learn(sample)
        n = sample.table.n
        given = self.fitting_weights(sample)
        weights = np.ones(n) if given is None else given
        if not weights.any():
            raise RvalidError("Every training row has a weight of zero.")
        offset = design.offset(variables, n)
        offset = np.zeros(n) if offset is None else offset
        columns = design.columns(variables, n)
        upper = triangle(columns, given)
        if not np.isfinite(upper).all():
            raise RvalidError("Products of the predictors are too large to compute. Rescale them.")
        kept, upper, _ = independent(upper, lengths(upper), self.tolerance)
        columns = columns if len(kept) == len(columns) else columns[kept]
        used = slice(None) if weights.all() else weights > 0
        basis = solve_triangular(upper, columns[:, used], trans="T") if len(kept) else columns[:, used]
        problem = Likelihood(basis, sample.response.values[used], weights[used], offset[used], self.distribution)
        solution = engine.solve(problem, polish=sample.is_resample)
        working = np.zeros(n)
        working[used] = solution.working
        notes = []
        if aliased := tuple(np.delete(np.array(design.names, object), kept)):
            notes.append(Note("aliased", aliased))
        if solution.status != "converged":
            notes.append(Note(solution.status))
        if len(kept) == len(problem.y) and not sample.is_resample and self.distribution.has_dispersion:
            notes.append(Note("saturated"))
        return TrainedRegression(
            design=design,
            notes=notes,
            model=self,
            family=self.distribution,
            is_lm=self.family is None,
            sample=sample,
            columns=columns,
            kept=kept,
            beta=solve_triangular(upper, solution.beta) if len(kept) else solution.beta,
            weights=weights,
            offset=offset,
            working=working,
            iterations=solution.iterations,
        )

    def shortcut(self, sample: Sample, splits: Splits, want: Want, tick: Callable[[int], Any]) -> FoldResults | str:
        variables, design = self.learn(sample)
        y = sample.response.values
        weights = self.fitting_weights(sample)
        return solve_folds(
            Task(sample.table, variables, design, y, weights, self.distribution, self.tolerance, splits, want, tick)
        )


@overload
def lm(formula: str, data: None = None, *, weights: Any = None, env: Mapping[str, Any] | None = None) -> Regression: ...
@overload
def lm(formula: str, data: Any, *, weights: Any = None, env: Mapping[str, Any] | None = None) -> Fit: ...
def lm(formula: str, data: Any = None, *, weights: Any = None, env: Mapping[str, Any] | None = None) -> Any:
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
    env
        Values and functions that the formula names and the data lack.

    Examples
    --------
    >>> coef(lm("mpg ~ horsepower", dataset("auto"))).round(4).to_dict()
    {'(Intercept)': 39.9359, 'horsepower': -0.1578}
    """
    return fit_or_specify(Regression(formula=formula, weights=weights, env={} if env is None else env), data)


@overload
def glm(
    formula: str,
    family: Family | str = gaussian,
    data: None = None,
    *,
    weights: Any = None,
    event: Any = None,
    env: Mapping[str, Any] | None = None,
) -> Regression: ...
@overload
def glm(
    formula: str,
    family: Family | str = gaussian,
    data: Any = ...,
    *,
    weights: Any = None,
    event: Any = None,
    env: Mapping[str, Any] | None = None,
) -> Fit: ...
def glm(
    formula: str,
    family: Family | str = gaussian,
    data: Any = None,
    *,
    weights: Any = None,
    event: Any = None,
    env: Mapping[str, Any] | None = None,
) -> Any:
    """A generalised linear model. In R: ``glm``.

    Parameters
    ----------
    formula, data, weights, env
        As for `lm`. A binomial response is two classes, ``cbind(successes, failures)``, or a proportion with the
        trials as weights.
    family
        `gaussian`, `binomial`, `poisson`, `Gamma`, `inverse_gaussian`, `quasibinomial` or `quasipoisson`: bare,
        as text, or called with a link, as in ``binomial(link="probit")``.
    event
        The class whose probability is modelled. By default 1, True or the second level.

    Examples
    --------
    >>> coef(glm("hurricane ~ temp", binomial, dataset("hurricanes"))).round(2).to_dict()
    {'(Intercept)': -37.3, 'temp': 1.75}
    """
    model = Regression(
        formula=formula, family=as_family(family), weights=weights, event=event, env={} if env is None else env
    )
    return fit_or_specify(model, data)
