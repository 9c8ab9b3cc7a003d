"""The wrappers, nested in one another, on a predictor with gaps."""

from rvalid import binomial, glm, glmnet, impute, lm, original_scale, step
from tests.contract import GLM, TWO_CLASSES, ModelCase

MODELS = [
    ModelCase(
        "imputed step",
        impute(step(glm("sick ~ x + z + gappy", binomial)), method="regression", indicator=True),
        TWO_CLASSES,
        (GLM - {"inference"}) | {"selection"},
    ),
    ModelCase(
        "multiply imputed log",
        impute(original_scale(lm("log(y) ~ x + gappy + kind")), m=2, seed=3),
        has={"coefficients", "inference"},
    ),
    ModelCase(
        "imputed lasso",
        impute(glmnet("y ~ x + z + gappy", nfolds=3, seed=2)),
        has={"coefficients", "tuning", "selection", "penalty path"},
        splits_again=True,
    ),
]
