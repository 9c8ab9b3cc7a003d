"""An elastic net at one penalty."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rvalid.arrays import Floats
from rvalid.families import Family
from rvalid.formula.values.columns import Table
from rvalid.models.base.abilities import HasCoefficients, HasLink
from rvalid.models.base.trained import Trained
from rvalid.models.linear.linalg import combine


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedNet(Trained, HasCoefficients, HasLink):
    """`beta` has a value for every column of the design."""

    family: Family
    beta: Floats

    def coefficients(self) -> pd.Series:
        return pd.Series(self.beta, pd.Index(self.design.names, name="term", dtype=str), name="estimate", copy=True)

    def link(self, table: Table) -> Floats:
        variables = self.design.variables(table)
        used = self.beta != 0
        offset = self.design.offset(variables, table.n)
        with np.errstate(all="ignore"):
            eta = combine(self.design.columns(variables, table.n)[used], self.beta[used])
            if offset is not None:
                eta += offset
        for value in variables.values():
            eta[value.missing()] = np.nan
        return eta

    def predict(self, table: Table) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(self.family.curve.inverse(self.link(table)))
