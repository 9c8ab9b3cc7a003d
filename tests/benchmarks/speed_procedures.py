"""Selection and penalties, beside a statsmodels loop and scikit-learn."""

from functools import partial

import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn.linear_model import LassoCV
from sklearn.model_selection import KFold
from timing import Row

from rvalid import binomial, cv, glm, glmnet, lm, step

TEN_FOLDS = KFold(10, shuffle=True, random_state=1)


def simulate(n, p, binary):
    """Normal predictors with a correlation of 0.5 between every pair. Five of them matter."""
    rng = np.random.default_rng(1)
    x = (rng.normal(size=(n, p)) + rng.normal(size=(n, 1))) / np.sqrt(2)
    eta = x[:, :5] @ [0.8, -0.8, 0.5, -0.5, 0.4]
    y = (rng.random(n) < 1 / (1 + np.exp(-eta))).astype(int) if binary else eta + rng.normal(size=n)
    return x, y, pd.DataFrame(x).add_prefix("x").assign(y=y)


def backward_by_statsmodels(x, y, binary):
    """Ten folds of backward elimination on arrays, which spares statsmodels the cost of formulas."""
    x = sm.add_constant(x)

    def fit(rows, columns):
        design = x[np.ix_(rows, columns)]
        return (sm.GLM(y[rows], design, sm.families.Binomial()) if binary else sm.OLS(y[rows], design)).fit()

    for train, test in TEN_FOLDS.split(x):
        kept = list(range(x.shape[1]))
        best = fit(train, kept)
        while len(kept) > 1:
            trials = {j: fit(train, [i for i in kept if i != j]) for j in kept[1:]}
            weakest = min(trials, key=lambda j: trials[j].aic)
            if trials[weakest].aic >= best.aic:
                break
            best = trials[weakest]
            kept.remove(weakest)
        best.predict(x[np.ix_(test, kept)])


def stepwise(n, p, binary):
    x, y, data = simulate(n, p, binary)
    model = step(glm("y ~ .", binomial) if binary else lm("y ~ ."))
    return partial(cv, model, data, seed=1), partial(backward_by_statsmodels, x, y, binary)


def lasso(n, p):
    """LassoCV gets glmnet's range of penalties."""
    x, y, data = simulate(n, p, False)
    peer = LassoCV(cv=TEN_FOLDS, tol=1e-7, eps=1e-4 if n > p else 0.01)
    return partial(glmnet, "y ~ .", data=data, seed=1), partial(peer.fit, x, y)


LOOP = "backward elimination by statsmodels, on arrays"
LASSO = "`LassoCV(tol=1e-7)`"
ROWS = [
    Row("`step` of an lm, 10-fold, 1,000 × 20", LOOP, partial(stepwise, 1_000, 20, False), floor=10),
    Row("`step` of a logistic glm, 10-fold, 1,000 × 20", LOOP, partial(stepwise, 1_000, 20, True), floor=10),
    Row("`glmnet` choosing its penalty, 20,000 × 100", LASSO, partial(lasso, 20_000, 100), floor=1),
    Row("`glmnet` choosing its penalty, 200 × 2,000", LASSO, partial(lasso, 200, 2_000), floor=2),
]
