"""The Cox model's rows of the timings."""

from functools import partial

import numpy as np
import pandas as pd
from statsmodels.duration.hazard_regression import PHReg
from timing import Row

from rvalid import calibration, coxph, cv, summary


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


def competing_cohort(n):
    """Two causes, and no tied times, so that a naive product limit would take rows × rows steps."""
    rng = np.random.default_rng(1)
    x = rng.normal(size=(n, 5))
    hazards = np.exp(x @ [0.6, 0.3, 0, -0.3, 0]) / 20, np.exp(x @ [0.4, 0, 0.7, 0, 0]) / 10
    times = np.array([rng.uniform(0, 20, n), *(rng.exponential(1 / hazard) for hazard in hazards)])
    return pd.DataFrame(x).add_prefix("x").assign(time=times.min(axis=0), status=times.argmin(axis=0))


def competing_risks(n):
    """If time were linear in the rows, ten runs on a tenth of them would take as long."""
    model = coxph("Surv(time, status) ~ .", horizon=[1, 2, 3, 5, 10], event=1)

    def validate(frame, runs):
        for _ in range(runs):
            result = cv(model, frame, k=5, seed=1)
            summary(result, interval="naive")  # The default makes more fits for the smaller cohort only.
            calibration(result)

    return partial(validate, competing_cohort(n), 1), partial(validate, competing_cohort(n // 10), 10)


ROWS = [
    Row("Cox, 10-fold, 2,000 × 10", "a `PHReg` loop", partial(cox_kfold, 2_000, 10), floor=10),
    Row(
        "two causes, five horizons, 5-fold with its summary, 100,000 × 5",
        "ten runs on 10,000 rows",
        partial(competing_risks, 100_000),
        floor=0.5,
        most_megabytes=300,
    ),
]
