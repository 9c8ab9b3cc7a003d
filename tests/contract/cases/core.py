from functools import partial

from sklearn.linear_model import Ridge
from sklearn.svm import SVC

from rvalid import *
from tests.contract import DATA, ModelCase, SchemeCase
from tests.contract.toy import Nearest

MODELS = [
    ModelCase("toy", Nearest(formula="y ~ x + z")),
    ModelCase("lm", lm("y ~ poly(x, 2) + kind")),
    ModelCase("logistic", glm("sick ~ x + z", binomial)),
    ModelCase("poisson", glm("count ~ ns(x, 2) + offset(z / 10)", poisson)),
    ModelCase("trials", glm("cbind(count, 3) ~ x", binomial)),
    ModelCase("forest", random_forest("sick ~ x + kind", ntree=5, seed=1)),
    ModelCase("learner", learner("y ~ scale(x) + z", Ridge())),
    ModelCase("scores", learner("sick ~ x + z", SVC())),
    ModelCase("tuned", tune(lm("y ~ poly(x, d)"), {"d": [1, 2]}, k=3, seed=1), splits_again=True),
]

SCHEMES = [
    SchemeCase("k-fold", partial(cv, k=3)),
    SchemeCase("groups", partial(cv, k=2, groups="site"), plain=False),
    SchemeCase("time", partial(cv, k=2, time="day"), plain=False),
    SchemeCase("given", partial(cv, folds=DATA.day % 2)),
    SchemeCase("holdout", holdout, has_method=False),
    SchemeCase("bootstrap", partial(bootstrap, times=2), plain=False),
]
