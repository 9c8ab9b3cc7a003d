"""The estimates of an lm or a glm, with their variances, and predictions from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rvalid.arrays import Floats
from rvalid.formula.design import Variables
from rvalid.formula.values.columns import Table
from rvalid.models.linear.likelihood import Likelihood
from rvalid.models.linear.linear_predictor import LinearPredictor
from rvalid.numerics.linalg import combine, triangle
from rvalid.quantiles import critical


@dataclass(frozen=True, eq=False, kw_only=True)
class GlmEstimates(LinearPredictor):
    """`working` has the weights of the last iteration. An lm's family is gaussian."""

    variables: Variables
    offset: Floats
    working: Floats
    iterations: int
    is_lm: bool = False

    @cached_property
    def columns(self) -> Floats:
        """Those that were kept."""
        columns = self.design.columns(self.variables, len(self.weights))
        return columns if len(self.kept) == len(columns) else columns[self.kept]

    def link(self, table: Table) -> Floats:
        columns, offset = self.fixed_columns(table)
        with np.errstate(all="ignore"):
            return combine(columns, self.beta) + offset

    @cached_property
    def eta(self) -> Floats:
        with np.errstate(all="ignore"):
            return combine(self.columns, self.beta) + self.offset

    @property
    def usual_residual(self) -> str:
        return "response" if self.is_lm else "deviance"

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
        errors = (self.y - self.family.mean(self.eta))[used] / self.family.curve.slope(self.eta[used])
        return float(self.working[used] @ errors**2) / self.df_residual

    @property
    def coefficient_errors(self) -> Floats:
        return np.asarray(np.sqrt(self.dispersion) * np.hypot.reduce(self.root, axis=1, initial=0))

    @property
    def wald_df(self) -> int | None:
        """The degrees of freedom of a coefficient's t statistic, or None where it is normal."""
        return self.df_residual if self.family.has_dispersion else None

    def unscaled_variances(self, columns: Floats) -> Floats:
        """x'(X'WX)⁻¹x for each row."""
        return np.asarray(np.sum((self.root.T @ columns) ** 2, axis=0))

    def link_variances(self, table: Table) -> Floats:
        return self.dispersion * self.unscaled_variances(self.fixed_columns(table)[0])

    def half_widths(self, table: Table, new_weights: Floats | None, level: float) -> Floats:
        residual = 0 if new_weights is None else self.dispersion / new_weights
        return critical(level, self.wald_df) * np.sqrt(self.link_variances(table) + residual)

    def likelihood_on(self, columns: Floats) -> Likelihood:
        """The likelihood of the rows that have weight, on other columns."""
        used = self.weights > 0
        return Likelihood(columns[:, used], self.y[used], self.weights[used], self.offset[used], self.family)
