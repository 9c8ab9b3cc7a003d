from rvalid import *
from tests.contract import REGRESSION, TWO_CLASSES, ModelCase

MIXED = REGRESSION | {"row statistics", "random effects"}

MODELS = [
    ModelCase("lmer", lmer("y ~ x + z + (1 | site)"), has=MIXED | {"vif"}, clusters="site"),
    ModelCase("glmer", glmer("sick ~ x + (1 | site)", binomial), TWO_CLASSES, MIXED, clusters="site"),
]
