"""Predictions from a mixed model: a known level gets its modes, and a new or missing one gets 0."""

from dataclasses import dataclass

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError, warn
from rvalid.families import Family
from rvalid.formula.syntax import Node
from rvalid.formula.values.columns import Table
from rvalid.models.base.abilities import (
    HasIntervals,
    HasLink,
)
from rvalid.models.base.formula_model import FormulaModel
from rvalid.models.base.sample import Sample
from rvalid.models.base.trained import Trained
from rvalid.models.linear.linalg import combine
from rvalid.models.mixed import uncertainty
from rvalid.models.mixed.design import RandomDesign, TermRows
from rvalid.models.mixed.estimates import Estimates
from rvalid.quantiles import critical


@dataclass(frozen=True, eq=False, kw_only=True)
class MixedPredictor(Trained, HasIntervals, HasLink):
    """`design` is that of the fixed effects. Without `uses_modes`, it predicts from those alone.

    Every level of the grouping factors in `as_new` is predicted as a new one would be.
    """

    model: FormulaModel
    random: RandomDesign
    estimates: Estimates
    uses_modes: bool = True
    as_new: tuple[str, ...] = ()

    @property
    def family(self) -> Family:
        return self.estimates.inputs.family

    def needs(self) -> list[Node]:
        return super().needs() + (self.random.needs() if self.uses_modes else [])

    def predict(self, table: Table) -> Floats:
        return self._mean(self.link(table))

    def fitted(self, sample: Sample) -> Floats:
        inputs = self.estimates.inputs
        return self._mean(self._linear_predictor(inputs.columns, inputs.offset, inputs.terms))

    def link(self, table: Table) -> Floats:
        return self._linear_predictor(*self._read(table))

    def _read(self, table: Table) -> tuple[Floats, Floats, list[TermRows]]:
        """The fixed columns, the offset and the random terms of new rows."""
        variables = self.design.variables(table)
        offset = self.design.offset(variables, table.n)
        terms = self.random.rows(table) if self.uses_modes else []
        return self.design.columns(variables, table.n), np.zeros(table.n) if offset is None else offset, terms

    def _linear_predictor(self, columns: Floats, offset: Floats, terms: list[TermRows]) -> Floats:
        with np.errstate(all="ignore"):
            eta = combine(columns, self.estimates.beta) + offset
            for term, modes in zip(terms, self.estimates.modes, strict=False):
                is_known = (term.codes >= 0) & (term.group not in self.as_new)
                eta += combine(term.columns, np.where(is_known, modes[term.codes].T, 0))
        return eta

    def _mean(self, eta: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(self.family.curve.inverse(eta))

    def std_errors(self, table: Table, on_link: bool) -> Floats:
        columns, offset, terms = self._read(table)
        eta = self._linear_predictor(columns, offset, terms)
        with np.errstate(all="ignore"):
            errors = np.sqrt(uncertainty.mean_variances(self.estimates, columns, terms))
            errors[np.isnan(eta)] = np.nan
            return errors if on_link else errors * np.abs(self.family.curve.slope(eta))

    def intervals(self, table: Table, kind: str, level: float, on_link: bool) -> dict[str, Floats]:
        variances = self.std_errors(table, on_link=True) ** 2
        if kind == "prediction":
            variances += self._noise(table)
        eta = self.link(table)
        half = critical(level) * np.sqrt(variances)
        if on_link:
            return {"fit": eta, "lwr": eta - half, "upr": eta + half}
        lowest = self.family.curve.lowest_eta
        ends = self._mean(np.maximum(eta - half, lowest)), self._mean(eta + half)
        return {"fit": self._mean(eta), "lwr": np.minimum(*ends), "upr": np.maximum(*ends)}

    def _noise(self, table: Table) -> Floats:
        """The variance of a new response about its predicted mean. Only the fit's own rows have weights."""
        if not self.family.is_linear:
            raise RvalidError("A prediction interval needs an lmer. For the mean of a glmer use interval='confidence'.")
        if not self.uses_modes:
            raise RvalidError(
                "A prediction interval needs the random effects. For a new cluster, leave out random_effects=False "
                "and give the row a level that the fit has not seen."
            )
        weights = self.model.prior_weights(table)
        if weights is None and self.model.weights is not None:
            warn("The fit is weighted, and the prediction interval assumes a weight of 1 for each new row.")
        with np.errstate(divide="ignore"):
            residual = self.estimates.solution.sigma**2 / (1 if weights is None else weights)
        return residual + uncertainty.new_level_variances(self.estimates, self.random.rows(table))
