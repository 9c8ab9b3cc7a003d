from functools import partial

import statsmodels.formula.api as smf

from rvalid import *
from rvalid.models.statsmodels.reading import fit_of
from tests.contract import DATA, NUMBER, ModelCase, SchemeCase

MODELS = [ModelCase("statsmodels", fit_of(smf.ols("y ~ center(x) + kind", DATA).fit()).model, NUMBER, {"coefficients"})]

SCHEMES = [
    SchemeCase(
        "rolling",
        partial(rolling_origin, initial=48, assess=10, skip=9, gap=2, cumulative=False),
        plain=False,
        models=("toy", "lm", "logistic", "tuned"),
    ),
]
