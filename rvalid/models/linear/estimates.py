"""The estimates of an lm or a glm, and predictions from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.families import Family
from rvalid.formula.design import Variables
from rvalid.formula.values.columns import Table
from rvalid.models.base.formula_model import FormulaModel
from rvalid.models.base.sample import Sample
from rvalid.models.base.trained import Trained
from rvalid.models.linear.linalg import combine, triangle


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimates(Trained):
    """`columns` and `beta` leave out aliased columns; `kept` says which remain. An lm's family is gaussian."""

    model: FormulaModel
    family: Family
    sample: Sample
    variables: Variables
    kept: Ints
    beta: Floats
    weights: Floats
    offset: Floats
    working: Floats
    iterations: int
    is_lm: bool = False

    @cached_property
    def columns(self) -> Floats:
        columns = self.design.columns(self.variables, len(self.weights))
        return columns if len(self.kept) == len(columns) else columns[self.kept]

    @property
    def y(self) -> Floats:
        return self.sample.response.values

    def matrix(self, table: Table) -> tuple[Floats, Floats]:
        """The estimable columns and the offset of new rows. The offset is NaN where any predictor is missing."""
        variables = self.design.variables(table)
        offset = self.design.offset(variables, table.n)
        offset = np.zeros(table.n) if offset is None else offset
        for value in variables.values():
            offset[value.missing()] = np.nan
        columns = self.design.columns(variables, table.n)
        return columns if len(self.kept) == len(columns) else columns[self.kept], offset

    def linear_predictor(self, columns: Floats, offset: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return combine(columns, self.beta) + offset

    def mean(self, eta: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(self.family.curve.inverse(eta))

    def predict(self, table: Table) -> Floats:
        return self.mean(self.linear_predictor(*self.matrix(table)))

    @cached_property
    def eta(self) -> Floats:
        return self.linear_predictor(self.columns, self.offset)

    def fitted(self, sample: Sample) -> Floats:
        return self.mean(self.eta)

    def spread(self, values: Floats) -> Floats:
        """From a value for each estimable column to one for each column, with NaN for the aliased."""
        full = np.full(len(self.design.names), np.nan)
        full[self.kept] = values
        return full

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
        if not self.family.has_dispersion:
            return 1.0
        if self.df_residual == 0:
            return np.nan
        used = self.working > 0
        errors = (self.y - self.mean(self.eta))[used] / self.family.curve.slope(self.eta[used])
        return float(self.working[used] @ errors**2) / self.df_residual
