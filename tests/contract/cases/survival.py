from rvalid import *
from tests.contract import REGRESSION, SURVIVAL, ModelCase

HAS = REGRESSION | {"row statistics", "vif"}
MODELS = [
    ModelCase("cox", coxph("Surv(time, status) ~ ns(x, 2) + z + strata(kind)", horizon=0.5), SURVIVAL, HAS),
    ModelCase("competing", coxph("Surv(time, status * (1 + day %% 2)) ~ x + z", horizon=0.5, event=1), SURVIVAL, HAS),
]
