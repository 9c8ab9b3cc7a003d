"""An elastic net at one penalty."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rvalid.arrays import Floats
from rvalid.families import Family
from rvalid.formula.values.columns import Table
from rvalid.models.base.abilities import HasCoefficients, HasLink, HasPenaltyPath, PenaltyPath
from rvalid.models.base.trained import Trained
from rvalid.models.base.written_rules import HasRule
from rvalid.models.glmnet.path import FittedPath, NetFit
from rvalid.numerics.linalg import combine
from rvalid.rules.designs import SpelledDesign
from rvalid.rules.rule import MeanRule, Rule


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedNet(Trained, HasCoefficients, HasLink, HasPenaltyPath):
    net: NetFit
    whole_path: Callable[[], FittedPath]

    @property
    def beta(self) -> Floats:
        """A coefficient for each column of the design."""
        return np.append(self.net.intercept, self.net.slopes) if self.design.terms.intercept else self.net.slopes

    def coefficients(self) -> pd.Series:
        return pd.Series(self.beta, pd.Index(self.design.names, name="term", dtype=str), name="estimate", copy=True)

    def penalty_path(self) -> PenaltyPath:
        path = self.whole_path()
        names = tuple(self.design.names[int(self.design.terms.intercept) :])
        return PenaltyPath(path.penalties, path.slopes, names, self.net.penalty)

    def link(self, table: Table) -> Floats:
        """A row with a gap has none, even if the gap is in a column that was dropped."""
        variables = self.design.variables(table)
        used = self.beta != 0
        with np.errstate(all="ignore"):
            eta = combine(self.design.columns(variables, table.n)[used], self.beta[used])
            return eta + self.design.offset_of_new(variables, table.n)


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedGlmNet(TrainedNet, HasRule):
    family: Family

    def rule(self, training: Table) -> Rule:
        return MeanRule(SpelledDesign(self.design).score(self.beta), self.family.link)

    def predict(self, table: Table) -> Floats:
        return self.family.mean(self.link(table))
