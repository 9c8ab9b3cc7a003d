from rvalid import *
from tests.contract import TWO_CLASSES, ModelCase

SCORE = published("sick ~ x + kind", {"(Intercept)": 0.5, "x": 2, "kindb": 0.1, "kindc": -0.1}, binomial)

MODELS = [ModelCase("recalibrated", recalibrate(SCORE), TWO_CLASSES, {"coefficients", "inference", "likelihood"})]
