from rvalid import *
from tests.contract import ModelCase

MODELS = [
    ModelCase("lmer", lmer("y ~ x + z + (1 | site)")),
    ModelCase("glmer", glmer("sick ~ x + (1 | site)", binomial)),
]
