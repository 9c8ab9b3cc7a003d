"""How often each interval holds the truth, and how often `compare` finds a difference that is not there.

Usage: python tests/benchmarks/intervals.py [DATA_SETS], by default 500 for each row. Every data set has its own seed.
The truth is the value, on 20,000 fresh rows, of the model fitted to all the training rows.
"""

import sys
import warnings
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from rvalid import *

LINEAR = ["mse", "rmse", "mae", "r_squared"]
LOGISTIC = ["log_loss", "accuracy", "auc", "f1", "calibration_slope"]


@dataclass
class Setting:
    """Two predictors have the coefficient `signal`. A group shares an effect, and half its predictors' variance."""

    binary: bool
    n: int
    p: int
    signal: float
    group_size: int = 0
    scheme: object = cv
    options: dict = field(default_factory=dict)
    nested: bool = False

    def draw(self, rng, n):
        x, shared = rng.normal(size=(n, self.p)), 0
        team = np.arange(n) // (self.group_size or 1)
        if self.group_size:
            x = (x + rng.normal(size=(n, self.p))[team]) / np.sqrt(2)
            shared = rng.normal(size=n)[team]
        eta = self.signal * (x[:, 0] + x[:, 1]) + shared
        y = (rng.random(n) < 1 / (1 + np.exp(-eta))).astype(int) if self.binary else eta + rng.normal(size=n)
        return pd.DataFrame(x).add_prefix("x").assign(y=y, team=team)

    def model(self, terms):
        return glm(f"y ~ {terms}", binomial) if self.binary else lm(f"y ~ {terms}")


GROUPS, REPEATS, BOOTSTRAP = {"groups": "team"}, {"reps": 10}, {"times": 100}
COVERAGE = {
    "linear, 100 × 20 noise, 10-fold": Setting(False, 100, 20, 0, nested=True),
    "linear, 500 × 5, 10-fold": Setting(False, 500, 5, 1, nested=True),
    "linear, 500 × 5, 10 × 10-fold": Setting(False, 500, 5, 1, options=REPEATS),
    "linear, 500 × 5, holdout": Setting(False, 500, 5, 1, scheme=holdout),
    "linear, 500 × 5, bootstrap": Setting(False, 500, 5, 1, scheme=bootstrap, options=BOOTSTRAP),
    "linear, 50 groups of 10, `groups`": Setting(False, 500, 5, 1, 10, options=GROUPS, nested=True),
    "linear, 50 groups of 10, ignored": Setting(False, 500, 5, 1, 10),
    "logistic, 100 × 10, 10-fold": Setting(True, 100, 10, 0.7, nested=True),
    "logistic, 500 × 5, 10-fold": Setting(True, 500, 5, 0.7),
    "logistic, 500 × 5, 10 × 10-fold": Setting(True, 500, 5, 0.7, options=REPEATS),
    "logistic, 500 × 5, holdout": Setting(True, 500, 5, 0.7, scheme=holdout),
    "logistic, 500 × 5, bootstrap": Setting(True, 500, 5, 0.7, scheme=bootstrap, options=BOOTSTRAP),
    "logistic, 50 groups of 10, `groups`": Setting(True, 500, 5, 0.7, 10, options=GROUPS),
    "logistic, 50 groups of 10, ignored": Setting(True, 500, 5, 0.7, 10),
}
SCHEMES = {
    "10-fold": {},
    "10 × 10-fold": {"options": REPEATS},
    "leave-one-out": {"scheme": loocv},
    "holdout": {"scheme": holdout},
    "bootstrap": {"scheme": bootstrap, "options": BOOTSTRAP},
    "10-fold, 20 groups, `groups`": {"group_size": 10, "options": GROUPS},
    "holdout, 20 groups, `groups`": {"group_size": 10, "scheme": holdout, "options": GROUPS},
    "10-fold, 20 groups, ignored": {"group_size": 10},
}


def covers(setting, seed):
    """For each metric whether the naive interval holds the truth; for the first, the same of the nested one."""
    rng, metrics = np.random.default_rng(seed), LOGISTIC if setting.binary else LINEAR
    result = setting.scheme(setting.model(". - team"), setting.draw(rng, setting.n), seed=seed, **setting.options)
    fresh = setting.draw(rng, 20_000)
    predicted = predict(final_fit(result), fresh, "response")
    truth = summary({"actual": fresh.y, "predicted": predicted}, metrics=metrics).estimate
    naive = summary(result, metrics=metrics)
    found = dict(zip(metrics, truth.between(naive.conf_low, naive.conf_high), strict=True))
    if setting.nested:
        nested = summary(result, metrics=metrics[0], interval="nested").iloc[0]
        found |= {"nested": nested.conf_low <= truth[0] <= nested.conf_high}
        found |= {"wide": nested.conf_high - nested.conf_low, "narrow": naive.conf_high[0] - naive.conf_low[0]}
    return found


def rejects(setting, seed):
    """The two models use different predictors that are equally good."""
    models = {"a": setting.model("x0"), "b": setting.model("x1")}
    result = setting.scheme(models, setting.draw(np.random.default_rng(seed), setting.n), seed=seed, **setting.options)
    metrics = ["log_loss", "auc"] if setting.binary else ["mse"]
    return {name: compare(result, metric=name).p_value[1] < 0.05 for name in metrics}


def quietly(trial, setting, seed):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RvalidWarning)
        return trial(setting, seed)


def rates(trial, setting, data_sets):
    return pd.DataFrame(Parallel(-1)(delayed(quietly)(trial, setting, seed) for seed in range(data_sets))).mean()


def row(*cells):
    print("|", " | ".join(f"{cell:.1%}" if isinstance(cell, float) else cell for cell in cells), "|", flush=True)


if __name__ == "__main__":
    data_sets, nested = int(sys.argv[1]) if len(sys.argv) > 1 else 500, {}
    for binary, metrics in ((False, LINEAR), (True, LOGISTIC)):
        print("\nCoverage of naive 95% intervals")
        row("setting", *metrics)
        for name, setting in COVERAGE.items():
            if setting.binary == binary:
                found = rates(covers, setting, data_sets)
                row(name, *found[metrics])
                nested |= {name: (found[metrics[0]], found)} if setting.nested else {}
    print("\nNested 95% intervals, for mse or log_loss")
    row("setting", "naive", "nested", "width against naive")
    for name, (naive, found) in nested.items():
        row(name, naive, found.nested, f"{found.wide / found.narrow:.2f}×")
    print("\nFalse positives of compare at the 5% level, 200 rows")
    row("scheme", "mse", "log_loss", "auc")
    for name, scheme in SCHEMES.items():
        row(
            name,
            *(
                rate
                for binary in (False, True)
                for rate in rates(rejects, Setting(binary, 200, 2, 0.7, **scheme), data_sets)
            ),
        )
