"""A trained multinom or polr, with its predictions, tables and printed summary."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.formula.values.columns import Table
from rvalid.models.base.abilities import HasCoefficients, HasInference, LogLikelihood
from rvalid.models.base.aliasing import check_estimable, with_aliased
from rvalid.models.base.formula_model import FormulaModel
from rvalid.models.base.printing import coefficient_lines, together
from rvalid.models.base.sample import Sample
from rvalid.models.base.term_tests import HasTerms
from rvalid.models.base.trained import Trained
from rvalid.models.base.written_rules import HasRule
from rvalid.models.categorical.fitting import CategoricalSolution
from rvalid.models.categorical.multinomial import log_probabilities
from rvalid.models.categorical.ordinal import probabilities
from rvalid.quantiles import critical, wald_columns
from rvalid.responses.response import Response
from rvalid.rules.classes import MultinomialRule, OrdinalRule
from rvalid.rules.designs import SpelledDesign
from rvalid.rules.rule import Rule
from rvalid.rules.score import Score


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedCategorical(Trained, HasCoefficients, HasInference, HasTerms, HasRule):
    model: FormulaModel
    sample: Sample
    solution: CategoricalSolution

    @property
    def response(self) -> Response:
        return self.sample.response

    @property
    def cases(self) -> float:
        """The total weight of the training rows."""
        return float(self.model.row_weights(self.sample).sum())

    @abstractmethod
    def probabilities(self, columns: Floats, offset: Floats) -> Floats:
        """A row for each class that the training rows have."""

    @abstractmethod
    def parameters(self) -> pd.DataFrame:
        """A row that names each parameter, the aliased ones too."""

    @abstractmethod
    def estimated(self) -> Ints:
        """The places among the `parameters` of those that the solution has."""

    def predict(self, table: Table) -> Floats:
        variables = self.design.variables(table)
        columns, offset = self.design.columns(variables, table.n), self.design.offset(variables, table.n)
        complete = np.isfinite(columns).all(axis=0) & np.isfinite(offset)
        chances = np.zeros((table.n, len(self.response.levels)))
        chances[np.ix_(complete, self.solution.present)] = self.probabilities(columns[:, complete], offset[complete]).T
        chances[~complete] = np.nan
        return chances if self.response.has_several_classes else chances[:, 1]

    @property
    def kept_columns(self) -> Ints:
        """Those of the design that are not aliased."""
        return self.solution.kept

    def check_new_rows(self, table: Table) -> list[str]:
        training = self.sample.table
        check_estimable(self.design, self.kept_columns, training, self.model.prior_weights(training), table)
        return []

    def _scores(self, slopes: Floats, kept: Ints) -> list[Score]:
        """One for each row of slopes."""
        spelled, training = SpelledDesign(self.design), self.sample.table
        if len(self.solution.present) < len(self.response.levels):
            raise RvalidError("A class has no weight in the training rows. Leave it out with subset=, and fit again.")
        aliased = spelled.aliased(self.kept_columns, training, self.model.prior_weights(training))
        return [replace(spelled.score(own, kept), aliased=aliased) for own in slopes]

    def _spread(self, values: Floats) -> Floats:
        return with_aliased(values, self.estimated(), len(self.parameters()))

    @property
    def ratio_name(self) -> str:
        return "Odds ratio"

    def tidy(self, level: float | None) -> pd.DataFrame:
        estimates, errors = self.solution.coefficients, np.sqrt(np.diag(self.solution.covariance))
        columns = {"estimate": estimates} | wald_columns(estimates, errors, level)
        return self.parameters().assign(**{name: self._spread(values) for name, values in columns.items()})

    def covariance(self) -> pd.DataFrame:
        names = [":".join(map(str, row)) for row in self.parameters().to_numpy()[self.estimated()]]
        return pd.DataFrame(self.solution.covariance, names, names)

    def log_likelihood(self) -> LogLikelihood:
        return LogLikelihood(-self.solution.deviance / 2, len(self.solution.coefficients), self.cases)

    def glance(self) -> dict[str, Any]:
        likelihood = self.log_likelihood()
        return {
            "edf": likelihood.parameters,
            **likelihood.columns(),
            "deviance": self.solution.deviance,
            "nobs": int(self.cases) if self.cases.is_integer() else self.cases,
        }

    def _closing_lines(self, deleted: list[str]) -> list[str]:
        deviance, aic = together(np.array([self.solution.deviance, self.log_likelihood().aic]), 7)
        return [f"Residual Deviance: {deviance}", f"AIC: {aic}", *deleted]


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedMultinom(TrainedCategorical):
    def probabilities(self, columns: Floats, offset: Floats) -> Floats:
        slopes = self.solution.coefficients.reshape(len(self.solution.present) - 1, len(self.solution.kept))
        return np.exp(log_probabilities(slopes @ columns[self.solution.kept]))

    def rule(self, training: Table) -> Rule:
        slopes = self.solution.coefficients.reshape(len(self.solution.present) - 1, len(self.solution.kept))
        return MultinomialRule(self._scores(slopes, self.solution.kept))

    def pooled(self, fits: Sequence[Trained], table: Table) -> Floats:
        """By the mean log odds, which are linear in the coefficients."""
        from scipy.special import expit, logit, softmax

        chances = np.array([fit.predict(table) for fit in fits])
        if not self.response.has_several_classes:
            return np.asarray(expit(logit(chances).mean(axis=0)))
        with np.errstate(divide="ignore"):
            return np.asarray(softmax(np.log(chances).mean(axis=0), axis=1))

    def parameters(self) -> pd.DataFrame:
        later = [self.response.classes[position] for position in self.solution.present[1:]]
        return pd.MultiIndex.from_product([later, self.design.names], names=["y_level", "term"]).to_frame(index=False)

    def estimated(self) -> Ints:
        starts = np.arange(len(self.solution.present) - 1) * len(self.design.names)
        return np.add.outer(starts, self.solution.kept).reshape(-1)

    def coefficients(self) -> pd.Series:
        estimates = self._spread(self.solution.coefficients)
        if self.solution.present[0] != 0:
            # Odds against another class cannot be set beside those of the other folds.
            estimates[:] = np.nan
        return pd.Series(estimates, pd.MultiIndex.from_frame(self.parameters()), name="estimate")

    def printout(self, coefficients: pd.DataFrame, deleted: list[str]) -> list[list[str]]:
        first = self.response.classes[self.solution.present[0]]
        blocks = [
            coefficient_lines(table, "z", f"Log odds of {level!r} against {first!r}:")
            for level, table in coefficients.groupby("y_level", sort=False)
        ]
        return [*blocks, self._closing_lines(deleted)]


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedPolr(TrainedCategorical):
    """The thresholds take the place of the design's intercept, which is its first column."""

    def probabilities(self, columns: Floats, offset: Floats) -> Floats:
        slopes, thresholds = np.split(self.solution.coefficients, [len(self.solution.kept)])
        return probabilities(slopes @ columns[1:][self.solution.kept] + offset, thresholds)

    def rule(self, training: Table) -> Rule:
        slopes, thresholds = np.split(self.solution.coefficients, [len(self.solution.kept)])
        return OrdinalRule(self._scores(slopes[None, :], self.solution.kept + 1)[0], thresholds)

    def pooled(self, fits: Sequence[Trained], table: Table) -> Floats:
        """By the mean cumulative logits, which are linear in the coefficients."""
        from scipy.special import expit, logit

        below = np.cumsum([fit.predict(table) for fit in fits], axis=2)[..., :-1]
        return np.asarray(np.diff(expit(logit(np.clip(below, 0, 1)).mean(axis=0)), prepend=0, append=1))

    def parameters(self) -> pd.DataFrame:
        levels = [self.response.levels[position] for position in self.solution.present]
        thresholds = [f"{below}|{above}" for below, above in pairwise(levels)]
        return pd.DataFrame({"term": [*self.design.names[1:], *thresholds]})

    @property
    def kept_columns(self) -> Ints:
        return np.append(0, self.solution.kept + 1)

    @property
    def _slopes(self) -> int:
        return len(self.design.names) - 1

    def estimated(self) -> Ints:
        return np.append(self.solution.kept, self._slopes + np.arange(len(self.solution.present) - 1))

    def coefficients(self) -> pd.Series:
        """The slopes alone, as in R."""
        slopes = self._spread(self.solution.coefficients)[: self._slopes]
        return pd.Series(slopes, pd.Index(self.design.names[1:], name="term", dtype=str), name="estimate")

    def tidy(self, level: float | None) -> pd.DataFrame:
        """The intervals are from the profile likelihood for the slopes, as in R, and Wald's for the thresholds."""
        table = super().tidy(level)
        if level is not None:
            for j, row in enumerate(self.solution.kept):
                table.loc[row, ["conf_low", "conf_high"]] = self.solution.slope_limits(j, critical(level))
        return table.assign(coef_type=np.where(table.index < self._slopes, "coefficient", "threshold"))

    def glance(self) -> dict[str, Any]:
        row = super().glance()
        return row | {"df_residual": row["nobs"] - row["edf"]}

    def printout(self, coefficients: pd.DataFrame, deleted: list[str]) -> list[list[str]]:
        slopes, thresholds = coefficients[: self._slopes], coefficients[self._slopes :].drop(columns="p_value")
        tables = [coefficient_lines(slopes, "z"), coefficient_lines(thresholds, "z", "Intercepts:")]
        return [*tables, self._closing_lines(deleted)]
