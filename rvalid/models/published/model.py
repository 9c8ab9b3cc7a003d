"""A model whose coefficients are given, and its fit, which has no rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Floats
from rvalid.formula.reading import read_columns
from rvalid.formula.syntax import deparse
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Factor
from rvalid.models.base.abilities import HasCoefficients, HasLink
from rvalid.models.base.formula_model import FamilyModel
from rvalid.models.base.model import Fit, Setting
from rvalid.models.base.sample import Sample
from rvalid.models.base.trained import Trained
from rvalid.models.base.traits import Traits
from rvalid.models.base.written_rules import HasRule
from rvalid.models.published.coefficients import Equation, read_equation
from rvalid.models.published.rule import published_score
from rvalid.responses.by_family import no_rows
from rvalid.responses.response import Response
from rvalid.rules.rule import MeanRule, Rule


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Published(FamilyModel):
    """Training changes nothing. A subclass for another response writes `code_response`, `no_rows` and `mean`."""

    coefficients: Any

    def __repr__(self) -> str:
        return self.describe("published", f"family={self.family!r}")

    @property
    def traits(self) -> Traits:
        return Traits(is_fixed=True, has_coefficients=True, family=self.family)

    def kind(self, setting: Setting) -> str:
        return f"a published equation ({self.family.words} family, {self.family.link} link)"

    def coded_factors(self, table: Table) -> dict[str, Factor]:
        return {}

    def no_rows(self, name: str) -> Response:
        """The kind of response that it predicts."""
        return no_rows(name, self.family)

    def mean(self, eta: Floats) -> Floats:
        return self.family.mean(eta)

    def train(self, sample: Sample) -> Trained:
        equation = read_equation(self.terms(()), self.env, self.coefficients)
        return TrainedEquation(design=equation.design, model=self, equation=equation)

    def as_fit(self) -> Fit:
        sample = Sample(Table({}, 0, ()), self.no_rows(deparse(self.response_node(()))))
        return _PublishedFit(self, pd.DataFrame(), np.arange(0), sample, self.train(sample))


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedEquation(Trained, HasCoefficients, HasLink, HasRule):
    model: Published
    equation: Equation

    def coefficients(self) -> pd.Series:
        return self.equation.coefficients.copy()

    def link(self, table: Table) -> Floats:
        return self.equation.linear_predictor(table)

    def predict(self, table: Table) -> Floats:
        return self.model.mean(self.link(table))

    def rule(self, training: Table) -> Rule:
        return MeanRule(published_score(self.equation), self.model.family.link)

    def check_new_rows(self, table: Table) -> list[str]:
        self.link(table)  # It refuses coefficients that do not match these rows.
        return self.equation.unused_levels(table)


class _PublishedFit(Fit):
    """It has no rows, so new columns keep the types that they come with."""

    def read(self, frame: pd.DataFrame, trained: Trained | None = None) -> Table:
        return Table(read_columns(self.trained.needs(), frame, self.trained.design.env), len(frame), ())

    @property
    def _first_line(self) -> str:
        return repr(self.model)
