"""How these tables were written. They stand for users' files, so add to them, and never write one again."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from rvalid import *

HERE = Path(__file__).parent
DATA = pd.read_csv(HERE.parents[1] / "reference" / "sample.csv")[:24]
PATIENTS = dataset("patients")[:60]
PATIENTS["cause"] = PATIENTS.died * (1 + (np.arange(60) % 3 == 0))
CELLS = {"sick": [0, 1, 0, 1], "risk": [0.2, 0.2, 0.7, 0.7], "n": [8, 2, 3, 7], "weight": [61.5, 80, 72, 95.5]}


def folds(model, data=DATA, **options):
    return predictions(cv(model, data, k=2, seed=1, **options))


def tables():
    counts = {"poisson": glm("I(visits * m) ~ u", poisson), "negative binomial": glm_nb("I(visits * m) ~ u")}
    series = dataset("seasons")[:30]
    return {
        "counts": folds(counts),
        "prediction_intervals": folds(lm("y ~ u"), metrics=["mse", "coverage"]),
        "stated_roles": predictions(CELLS, actual="sick", predicted="risk", counts="n"),
        "horizons": folds(coxph("Surv(years, died) ~ age", horizon=[2, 5]), PATIENTS),
        "competing_risks": folds(coxph("Surv(years, cause) ~ age", horizon=5, event=1), PATIENTS),
        "leave_one_out": predictions(loocv(glm("sick ~ u", binomial), DATA, seed=1)),
        "forecasts": predictions(rolling_origin(lm("storms ~ lag(storms)"), series, time="year", initial=22, assess=3)),
        "bootstrap": predictions(bootstrap(glm("sick ~ u", binomial), DATA, 4, seed=1)),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore", RvalidWarning)
    for name, table in tables().items():
        if not (HERE / f"{name}.csv").exists():
            table.to_csv(HERE / f"{name}.csv", index=False)
