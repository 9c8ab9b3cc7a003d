"""Linear and generalised linear models."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, overload

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.families import Family, as_family, gaussian
from rvalid.formula.design import Design
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Value
from rvalid.models.fits import Fit, fit_or_specify
from rvalid.models.linear import engine
from rvalid.models.linear.likelihood import Likelihood
from rvalid.models.linear.linalg import combine, independent, lengths, triangle
from rvalid.models.linear.shortcuts.folds import solve_folds
from rvalid.models.model import FormulaModel, Sample, Solved, Trained, Want
from rvalid.models.notes import Note
from rvalid.models.outcomes import Outcome, binomial_outcome, numeric_outcome
from rvalid.splits.folds import Splits


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Regression(FormulaModel):
    """The specification of an `lm`, which has no family, or of a `glm`."""

    family: Family | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.family is not None:
            object.__setattr__(self, "family", as_family(self.family))
        if self.event is not None and self.distribution.base != "binomial":
            raise RvalidError("event= names a class of a binary response, so it needs family=binomial.")

    def __repr__(self) -> str:
        return self.describe("lm") if self.family is None else self.describe("glm", f"family={self.family!r}")

    @property
    def distribution(self) -> Family:
        return self.family or gaussian

    @property
    def tolerance(self) -> float:
        """R's thresholds for calling a column aliased."""
        return 1e-7 if self.family is None else 1e-11

    def outcome(self, name: str, value: Value, weights: Floats | None) -> Outcome:
        family = self.distribution
        if family.base == "binomial":
            return binomial_outcome(name, value, self.event, weights, family.has_dispersion)
        outcome = numeric_outcome(name, value, family.base)
        if family.name == "poisson" and np.any(np.abs(outcome.values - np.rint(outcome.values)) > 1e-7):
            remedy = "For rates use an offset(), or family=quasipoisson."
            return replace(outcome, caution=f"The response {name!r} is not whole counts. {remedy}")
        return outcome

    def fitting_weights(self, sample: Sample) -> Floats | None:
        """Prior weights times binomial trials."""
        prior, outcome = self.prior_weights(sample.table), sample.outcome
        if outcome.trials is None or (outcome.trials_are_weights and prior is not None):
            return prior
        return outcome.trials if prior is None else prior * outcome.trials

    def train(self, sample: Sample) -> "TrainedRegression":
        from scipy.linalg import solve_triangular

        variables, design = self.learn(sample)
        n, given = sample.table.n, self.fitting_weights(sample)
        columns, offset = design.columns(variables, n), design.offset(variables, n)
        weights, offset = np.ones(n) if given is None else given, np.zeros(n) if offset is None else offset
        if not weights.any():
            raise RvalidError("Every training row has a weight of zero.")
        upper = triangle(columns, given)
        if not np.isfinite(upper).all():
            raise RvalidError("Products of the predictors are too large to compute. Rescale them.")
        kept, upper, _ = independent(upper, lengths(upper), self.tolerance)
        columns = columns if len(kept) == len(columns) else columns[kept]
        used = slice(None) if weights.all() else weights > 0
        basis = solve_triangular(upper, columns[:, used], trans="T") if len(kept) else columns[:, used]
        problem = Likelihood(basis, sample.outcome.values[used], weights[used], offset[used], self.distribution)
        solution = engine.solve(problem, polish=sample.is_resample)
        beta = solve_triangular(upper, solution.beta) if len(kept) else solution.beta
        working = np.zeros(n)
        working[used] = solution.working
        aliased = tuple(np.delete(np.array(design.names, object), kept))
        notes = [Note("aliased", aliased)] * bool(aliased) + [Note(solution.status)] * (solution.status != "converged")
        notes += [Note("saturated")] * (
            len(kept) == len(problem.y) and not sample.is_resample and self.distribution.has_dispersion
        )
        return TrainedRegression(
            self, design, notes, sample, columns, kept, beta, weights, offset, working, solution.iterations
        )

    def shortcut(self, sample: Sample, splits: Splits, want: Want, tick: Callable[[int], Any]) -> Solved | str:
        return solve_folds(
            *self.learn(sample),
            sample.outcome.values,
            self.fitting_weights(sample),
            self.distribution,
            self.tolerance,
            splits,
            want,
            tick,
        )


@dataclass(frozen=True, eq=False)
class TrainedRegression(Trained):
    """`columns` and `beta` leave out aliased columns; `kept` says which remain."""

    model: Regression
    design: Design
    notes: Sequence[Note]
    sample: Sample
    columns: Floats
    kept: Ints
    beta: Floats
    weights: Floats
    offset: Floats
    working: Floats
    iterations: int

    def matrix(self, table: Table) -> tuple[Floats, Floats]:
        """The estimable columns and the offset of new rows. The offset is NaN where any predictor is missing."""
        variables = self.design.variables(table)
        offset = self.design.offset(variables, table.n)
        offset = np.zeros(table.n) if offset is None else offset
        for value in variables.values():
            offset[value.missing()] = np.nan
        columns = self.design.columns(variables, table.n)
        return columns if len(self.kept) == len(columns) else columns[self.kept], offset

    def count_inestimable(self, table: Table) -> int:
        """The new rows in which the aliased columns are not the combinations of the others that they were."""
        if len(self.kept) == len(self.design.names):
            return 0
        trained = self.design.columns(self.model.learn(self.sample)[0], self.sample.table.n)
        new = np.nan_to_num(self.design.columns(self.design.variables(table), table.n), posinf=0, neginf=0)
        relation = self.root @ (self.root.T @ (self.columns * self.working) @ np.delete(trained, self.kept, axis=0).T)
        gap = np.delete(new, self.kept, axis=0) - relation.T @ new[self.kept]
        size = np.abs(np.delete(trained, self.kept, axis=0)).max(axis=1, keepdims=True) + np.abs(relation.T) @ np.abs(
            new[self.kept]
        )
        return int(np.any(np.abs(gap) > 1e-6 * size, axis=0).sum())

    def link(self, columns: Floats, offset: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return combine(columns, self.beta) + offset

    def mean(self, eta: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(self.model.distribution.curve.inverse(eta))

    def predict(self, table: Table) -> Floats:
        return self.mean(self.link(*self.matrix(table)))

    @cached_property
    def eta(self) -> Floats:
        return self.link(self.columns, self.offset)

    def fitted(self, sample: Sample) -> Floats:
        return self.mean(self.eta)

    def spread(self, values: Floats) -> Floats:
        """From a value for each estimable column to one for each column, with NaN for the aliased."""
        full = np.full(len(self.design.names), np.nan)
        full[self.kept] = values
        return full

    def coefficients(self) -> pd.Series:
        return pd.Series(self.spread(self.beta), pd.Index(self.design.names, name="term", dtype=str), name="estimate")

    @cached_property
    def root(self) -> Floats:
        """A matrix T for which T T' is the coefficients' covariance at a dispersion of 1."""
        from scipy.linalg import solve_triangular

        size = len(self.beta)
        return solve_triangular(triangle(self.columns, self.working), np.eye(size)) if size else np.empty((0, 0))

    @cached_property
    def df_residual(self) -> int:
        return int(np.count_nonzero(self.weights)) - len(self.beta)

    @cached_property
    def dispersion(self) -> float:
        family = self.model.distribution
        if not family.has_dispersion or self.df_residual == 0:
            return np.nan if family.has_dispersion else 1.0
        used = self.working > 0
        errors = (self.sample.outcome.values - self.mean(self.eta))[used] / family.curve.slope(self.eta[used])
        return float(self.working[used] @ errors**2) / self.df_residual

    @cached_property
    def statsmodels(self) -> Any:
        used, outcome = self.weights > 0, self.sample.outcome
        x = pd.DataFrame(self.columns.T[used], columns=[self.design.names[j] for j in self.kept])
        y = pd.Series(outcome.values[used], name=outcome.name)
        results = engine.results_object(
            y,
            x,
            self.weights[used],
            self.offset[used],
            self.model.family,
            self.beta,
            self.root @ self.root.T,
            self.dispersion,
        )
        if self.model.family is not None:
            results.fit_history["iteration"] = self.iterations
            results.converged = not any(note.kind in ("separated", "unconverged") for note in self.notes)
        return results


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
