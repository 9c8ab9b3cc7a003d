from rvalid import binomial, gam, regsubsets
from tests.contract import FIT, TWO_CLASSES, ModelCase, Works

ADDITIVE = {"coefficients", "inference", "likelihood", "smooths"}

MODELS = [
    ModelCase("gam", gam("y ~ s(x, k = 5) + z"), has=ADDITIVE),
    ModelCase("logistic gam", gam("sick ~ s(x, k = 4, bs = 'cr')", binomial, method="REML"), TWO_CLASSES, ADDITIVE),
    ModelCase("best subset", regsubsets("y ~ x + z + kind"), has={"coefficients", "tuning", "selection"}),
]
WORKS = [
    Works("anova", (FIT,), needed="smooths"),
    Works("vcov", (FIT,), needed="inference"),
    Works("plot_effects", (FIT,), needed="coefficients"),
    Works("plot_path", (FIT,), needed="penalty path"),
]
NOT_VERBS = "gam regsubsets"
