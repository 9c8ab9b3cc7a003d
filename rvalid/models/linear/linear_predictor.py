"""What linear, mixed and additive models share: a linear predictor, which a family's link turns into the mean."""

from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints, Mask
from rvalid.errors import RvalidError, warn
from rvalid.families import Family
from rvalid.formula.values.columns import Table
from rvalid.models.base.abilities import HasCoefficients, HasIntervals, HasLink, HasResiduals
from rvalid.models.base.aliasing import check_estimable, with_aliased
from rvalid.models.base.formula_model import FormulaModel
from rvalid.models.base.sample import Sample
from rvalid.models.base.trained import Trained
from rvalid.models.base.written_rules import HasRule
from rvalid.rules.designs import SpelledDesign
from rvalid.rules.rule import MeanRule, Rule
from rvalid.rules.score import Score
from rvalid.text import quoted


@dataclass(frozen=True, eq=False, kw_only=True)
class FamilyFit(Trained, HasIntervals, HasLink, HasResiduals):
    """`weights` include any binomial trials."""

    family: Family
    sample: Sample
    weights: Floats

    @property
    @abstractmethod
    def eta(self) -> Floats:
        """The linear predictor of the training rows."""

    @abstractmethod
    def link_variances(self, table: Table) -> Floats:
        """The variance of each row's linear predictor."""

    @property
    def y(self) -> Floats:
        return self.sample.response.values

    def predict(self, table: Table) -> Floats:
        return self.family.mean(self.link(table))

    def fitted(self, sample: Sample) -> Floats:
        return self.family.mean(self.eta)

    def std_errors(self, table: Table, on_link: bool) -> Floats:
        eta = self.link(table)
        with np.errstate(all="ignore"):
            errors = np.where(np.isnan(eta), np.nan, np.sqrt(self.link_variances(table)))
            return errors if on_link else errors * np.abs(self.family.curve.slope(eta))

    def bounds_about(self, eta: Floats, half: Floats, on_link: bool) -> dict[str, Floats]:
        """The columns of `intervals`, from a half width on the scale of the link."""
        low, high = eta - half, eta + half
        if on_link:
            return {"fit": eta, "lwr": low, "upr": high}
        if self.family.curve.folds_at_zero:
            low = np.where(eta > 0, np.maximum(low, 0), low)
            high = np.where(eta < 0, np.minimum(high, -0.0), high)
        ends = self.family.mean(low), self.family.mean(high)
        return {"fit": self.family.mean(eta), "lwr": np.minimum(*ends), "upr": np.maximum(*ends)}

    @property
    def ratio_name(self) -> str:
        return self.family.ratio_name

    def residuals(self, kind: str) -> Floats:
        return self.family.residuals(self.y, self.eta, self.weights, kind)

    def deviance(self) -> float:
        return float(np.sum(self.residuals("deviance")[self.weights > 0] ** 2))

    def family_log_likelihood(self) -> float:
        """R's log-likelihood of the responses, given the fitted means. A quasi-family has none."""
        used, response = self.weights > 0, self.sample.response
        trials = None
        if response.trials is not None and not response.needs_weights and (response.trials > 1).any():
            trials = response.trials[used]
        return self.family.log_likelihood(self.y[used], self.family.mean(self.eta)[used], self.weights[used], trials)


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearPredictor(FamilyFit, HasCoefficients, HasRule):
    """`beta` has the coefficients of the columns that were `kept`."""

    model: FormulaModel
    kept: Ints
    beta: Floats

    @abstractmethod
    def half_widths(self, table: Table, new_weights: Floats | None, level: float) -> Floats:
        """Of the interval for each row's linear predictor or, given the rows' weights, for a new response."""

    def check_new_rows(self, table: Table) -> list[str]:
        check_estimable(self.design, self.kept, self.sample.table, self.weights, table)
        return []

    def score(self) -> Score:
        spelled = SpelledDesign(self.design)
        aliased = spelled.aliased(self.kept, self.sample.table, self.weights)
        return replace(spelled.score(self.beta, self.kept), aliased=aliased)

    def rule(self, training: Table) -> Rule:
        return MeanRule(self.score(), self.family.link)

    def fixed_columns(self, table: Table) -> tuple[Floats, Floats]:
        """The kept columns and the offset of new rows. The offset is NaN where any predictor is missing."""
        variables = self.design.variables(table)
        offset = self.design.offset_of_new(variables, table.n)
        columns = self.design.columns(variables, table.n)
        return columns if len(self.kept) == len(columns) else columns[self.kept], offset

    def intervals(self, table: Table, kind: str, level: float, on_link: bool) -> dict[str, Floats]:
        eta = self.link(table)
        if kind == "prediction" and not self.family.is_linear:
            raise RvalidError(
                "A fit has a prediction interval only if it is an lm or an lmer. For any other model of a number use "
                "predict(cv(model, data), newdata, interval='prediction'), and for its mean interval='confidence'."
            )
        with np.errstate(all="ignore"):
            half = self.half_widths(table, self.new_weights(table) if kind == "prediction" else None, level)
        return self.bounds_about(eta, half, on_link)

    def new_weights(self, table: Table) -> Floats:
        """The prior weights that divide the variances of new responses."""
        weights = self.model.prior_weights(table)
        if weights is None and self.model.weights is not None:
            raise RvalidError(
                "The fit is weighted, so the prediction interval of a new row depends on that row's weight. Name a "
                "column in weights=, and give the new rows that column too."
            )
        return np.ones(table.n) if weights is None else weights

    @property
    def kept_names(self) -> list[str]:
        return [self.design.names[j] for j in self.kept]

    def coefficients(self) -> pd.Series:
        estimates = with_aliased(self.beta, self.kept, len(self.design.names))
        return pd.Series(estimates, pd.Index(self.design.names, name="term", dtype=str), name="estimate")

    def coefficient_table(self, columns: dict[str, Floats]) -> pd.DataFrame:
        """The table of `tidy`, from its other columns for the coefficients that were kept."""
        table = self.coefficients().reset_index()
        return table.assign(**{name: with_aliased(values, self.kept, len(table)) for name, values in columns.items()})

    def warn_of_flat_profiles(self, is_flat: Mask) -> None:
        if is_flat.any():
            warn(f"The profile of {quoted(self.design.names[j] for j in self.kept[is_flat])} is too flat for a limit.")
