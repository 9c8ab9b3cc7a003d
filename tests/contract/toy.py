"""The least that a model can be, written with no change to the package."""

from dataclasses import dataclass

import numpy as np

from rvalid.models.base.formula_model import FormulaModel
from rvalid.models.base.trained import Trained
from rvalid.responses.numbers import numeric_response


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Nearest(FormulaModel):
    """Predicts the mean response of the two nearest training rows."""

    def code_response(self, name, value, weights):
        return numeric_response(name, value)

    def train(self, sample):
        variables, design = self.learn(sample)
        return TrainedNearest(design=design, x=design.columns(variables, sample.table.n).T, y=sample.response.values)


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedNearest(Trained):
    x: np.ndarray
    y: np.ndarray

    def predict(self, table):
        new = self.design.columns(self.design.variables(table), table.n).T
        return self.y[np.linalg.norm(new[:, None] - self.x, axis=2).argsort(axis=1)[:, :2]].mean(axis=1)
