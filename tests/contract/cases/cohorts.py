from rvalid import *
from tests.contract import ModelCase

SCORE = published("sick ~ x + kind", {"(Intercept)": 0.5, "x": 2, "kindb": 0.1, "kindc": -0.1}, binomial)

MODELS = [ModelCase("recalibrated", recalibrate(SCORE))]
