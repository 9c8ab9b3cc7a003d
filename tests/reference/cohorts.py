"""The two cohorts of cohorts.R, and its model."""

import rvalid
from tests.reference import AUTO, answers

COHORTS = answers("cohorts")
_CARS = AUTO.assign(frugal=(AUTO.mpg > 24) * 1, era=AUTO.year // 3)
OLD, NEW = _CARS[::2], _CARS[1::2]
FORMULA = "frugal ~ acceleration + factor(origin)"
FIT = rvalid.glm(FORMULA, rvalid.binomial, OLD)
