"""The response as a predictor of the gaps in training rows."""

import numpy as np

from rvalid.arrays import Floats
from rvalid.formula.evaluator import Evaluator
from rvalid.formula.functions.survival import SurvivalTimes
from rvalid.formula.values.vectors import Factor, vector
from rvalid.models.base.model import Model
from rvalid.models.base.sample import Sample
from rvalid.procedures.base_models import base_models


def response_columns(model: Model, sample: Sample) -> Floats:
    """A row for each column that stands for the response, on the scale on which it is modelled."""
    response = sample.response
    if response.levels:
        return response.values[None, :] if len(response.levels) == 2 else _dummies(response.values)
    part = base_models(model)[0].parts()[0]
    node = part.terms(sample.table.header).response
    assert node is not None
    value = Evaluator(sample.table, part.env, {}).variable(node)
    if isinstance(value, SurvivalTimes):
        return np.array([value.status, _cumulative_hazard(value)])
    if isinstance(value, Factor) or value.values.size > len(value) or not value.finite:
        return response.values[None, :]
    return vector(value)[None, :]


def _dummies(codes: Floats) -> Floats:
    return np.asarray(codes == np.unique(codes)[1:, None], float)


def _cumulative_hazard(times: SurvivalTimes) -> Floats:
    """Nelson and Aalen's, which with the status stands for a survival time (White and Royston 2009, Stat Med 28)."""
    _, place, leaving = np.unique(times.time, return_inverse=True, return_counts=True)
    at_risk = np.cumsum(leaving[::-1])[::-1]
    return np.asarray(np.cumsum(np.bincount(place, times.status) / at_risk)[place])
