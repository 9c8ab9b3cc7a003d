from functools import partial

from sklearn.linear_model import Ridge
from sklearn.svm import SVC

from rvalid import *
from tests.contract import DATA, GLM, SCORES, TWO_CLASSES, ModelCase, SchemeCase
from tests.contract.toy import Nearest

MODELS = [
    ModelCase("toy", Nearest(formula="y ~ x + z")),
    ModelCase("lm", lm("y ~ poly(x, 2) + kind"), has=GLM | {"vif"}),
    ModelCase("logistic", glm("sick ~ x + z", binomial), TWO_CLASSES, GLM | {"vif"}),
    ModelCase("poisson", glm("count ~ ns(x, 2) + offset(z / 10)", poisson), has=GLM),
    ModelCase("trials", glm("cbind(count, 3) ~ x", binomial), TWO_CLASSES, GLM),
    ModelCase("forest", random_forest("sick ~ x + kind", ntree=5, seed=1), TWO_CLASSES, {"trees"}),
    ModelCase("learner", learner("y ~ scale(x) + z", Ridge()), has={"coefficients"}),
    ModelCase("scores", learner("sick ~ x + z", SVC()), SCORES),
    ModelCase(
        "tuned",
        tune(lm("y ~ poly(x, d)"), {"d": [1, 2]}, k=3, seed=1),
        has=(GLM - {"inference"}) | {"tuning"},
        splits_again=True,
    ),
]

SCHEMES = [
    SchemeCase("k-fold", partial(cv, k=3)),
    SchemeCase("groups", partial(cv, k=2, groups="site"), plain=False),
    SchemeCase("time", partial(cv, k=2, time="day"), plain=False),
    SchemeCase("given", partial(cv, folds=DATA.day % 2), models=("toy", "lm", "logistic", "tuned")),
    SchemeCase("holdout", holdout, has_method=False),
    SchemeCase("bootstrap", partial(bootstrap, times=2), plain=False, draws_rows=True),
]
