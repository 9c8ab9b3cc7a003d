from rvalid import glmnet
from tests.contract import SURVIVAL, ModelCase

MODELS = [
    ModelCase(
        "cox lasso",
        glmnet("Surv(time, status) ~ x + z + strata(kind)", "cox", s=0.02, horizon=0.5),
        response=SURVIVAL,
        has={"coefficients", "selection", "penalty path"},
    )
]
