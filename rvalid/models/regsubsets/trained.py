"""Least squares on a chosen subset of the columns."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.formula.values.columns import Table
from rvalid.models.base.abilities import HasCoefficients, HasInference, HasIntervals, HasLink
from rvalid.models.base.trained import Trained
from rvalid.models.base.written_rules import HasRule
from rvalid.numerics.linalg import combine
from rvalid.rules.designs import SpelledDesign
from rvalid.rules.rule import MeanRule, Rule


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedSubset(Trained, HasCoefficients, HasLink, HasRule):
    """`beta` has a value for each of the design's columns that were `kept`."""

    kept: Ints
    beta: Floats

    def coefficients(self) -> pd.Series:
        names = pd.Index([self.design.names[j] for j in self.kept], name="term", dtype=str)
        return pd.Series(self.beta, names, name="estimate", copy=True)

    def link(self, table: Table) -> Floats:
        variables = self.design.variables(table)
        with np.errstate(all="ignore"):
            eta = combine(self.design.columns(variables, table.n)[self.kept], self.beta)
        return eta + self.design.offset_of_new(variables, table.n)

    def rule(self, training: Table) -> Rule:
        return MeanRule(SpelledDesign(self.design).score(self.beta, self.kept), "identity")

    def predict(self, table: Table) -> Floats:
        return self.link(table)

    def why_not(self, ability: type) -> str:
        if ability not in (HasInference, HasIntervals):
            return ""
        return (
            "The columns were chosen on these rows, so standard errors and p-values would overstate the evidence. "
            "inclusion(bootstrap(fit)) shows how stable the choice is."
        )
