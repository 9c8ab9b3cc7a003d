"""The Cox model's row of the timings."""

from functools import partial

import numpy as np
import pandas as pd
from statsmodels.duration.hazard_regression import PHReg
from timing import Row

from rvalid import coxph, cv


def cox_kfold(n, p):
    """Times are whole days, so some are tied. The peer only fits and gives linear predictors."""
    rng = np.random.default_rng(1)
    x = rng.normal(size=(n, p))
    event = rng.exponential(1000 * np.exp(-x @ np.linspace(-0.4, 0.4, p)))
    lost = rng.uniform(0, 3000, n)
    time, status = np.ceil(np.minimum(event, lost)), (event <= lost).astype(int)
    frame = pd.DataFrame(x).add_prefix("x").assign(time=time, status=status)
    fold = np.arange(n) % 10

    def loop():
        for k in range(10):
            train = fold != k
            x[~train] @ PHReg(time[train], x[train], status[train], ties="efron").fit().params

    return partial(cv, coxph("Surv(time, status) ~ ."), frame, folds=fold), loop


ROWS = [Row("Cox, 10-fold, 2,000 × 10", "a `PHReg` loop", partial(cox_kfold, 2_000, 10), floor=10)]
