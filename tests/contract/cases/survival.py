from rvalid import *
from tests.contract import ModelCase

MODELS = [ModelCase("cox", coxph("Surv(time, status) ~ ns(x, 2) + z + strata(kind)", horizon=0.5))]
