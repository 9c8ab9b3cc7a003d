"""The populations, models and schemes in which intervals.py tries the intervals.

For another kind of response, write a class with `draw`, `model` and `metrics`, and add it to COVERAGE.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.neighbors import KNeighborsRegressor

from rvalid import *

PREDICTORS = ". - team"


@dataclass
class Linear:
    """Two of p normal predictors have the coefficient `signal`. A group shares an effect and half their variance."""

    p: int
    signal: float
    intercept: float = 0
    group_size: int = 1
    heavy_tails: bool = False

    metrics = ("mse", "mae", "r_squared")

    def draw(self, rng, n):
        team = np.arange(n) // self.group_size
        x = rng.normal(size=(n, self.p))
        eta = np.full(n, float(self.intercept))
        if self.group_size > 1:
            x = (x + rng.normal(size=(n, self.p))[team]) / np.sqrt(2)
            eta += rng.normal(size=n)[team]
        eta += self.signal * (x[:, 0] + x[:, 1])
        return pd.DataFrame(x).add_prefix("x").assign(team=team, **self.response(rng, eta))

    def response(self, rng, eta):
        return {"y": eta + (rng.standard_t(5, len(eta)) if self.heavy_tails else rng.normal(size=len(eta)))}

    def model(self, terms=PREDICTORS):
        return lm(f"y ~ {terms}")


class Logistic(Linear):
    metrics = ("log_loss", "brier", "accuracy", "f1", "auc", "calibration_slope")

    def response(self, rng, eta):
        return {"y": (rng.random(len(eta)) < expit(eta)).astype(int)}

    def model(self, terms=PREDICTORS):
        return glm(f"y ~ {terms}", binomial)


class Classes(Linear):
    """Three classes, whose log odds against the middle one are minus and plus the linear predictor."""

    metrics = ("log_loss", "brier", "accuracy", "auc")

    def response(self, rng, eta):
        utility = np.outer(eta, [-1, 0, 1]) + rng.gumbel(size=(len(eta), 3))
        return {"y": pd.Categorical.from_codes(utility.argmax(axis=1), ["a", "b", "c"])}

    def model(self, terms=PREDICTORS):
        return multinom(f"y ~ {terms}")


class Times(Linear):
    """Exponential survival times, censored uniformly from 0 to 3."""

    metrics = ("concordance", "auc", "brier", "oe_ratio", "calibration_slope")

    def response(self, rng, eta):
        event = rng.exponential(np.exp(-eta))
        censoring = rng.uniform(0, 3, len(eta))
        return {"time": np.minimum(event, censoring), "status": (event < censoring).astype(int)}

    def model(self, terms=PREDICTORS):
        return coxph(f"Surv(time, status) ~ {terms}", horizon=1)


@dataclass
class Setting:
    """n rows of a population. `model` and `metrics` replace the population's own."""

    population: object
    n: int
    options: dict = field(default_factory=dict)
    scheme: Callable = cv
    model: object = None
    metrics: object = None


GROUPS = {"groups": "team"}
FIVE = {"k": 5}
FOREST = random_forest(f"y ~ {PREDICTORS}", ntree=8)
NEIGHBOURS = learner(f"y ~ {PREDICTORS}", KNeighborsRegressor(4))
# A small forest gives probabilities of exactly 0 and 1, which have no logit.
VOTED = ("brier", "accuracy", "auc")

COVERAGE = {
    "numbers": {
        "70 × 6": Setting(Linear(6, 0.6), 70),
        "90 × 15, weak": Setting(Linear(15, 0.25), 90),
        "150 × 4, heavy tails": Setting(Linear(4, 0.8, heavy_tails=True), 150),
        "80 × 12, 2-fold": Setting(Linear(12, 0.6), 80, {"k": 2}),
        "120 × 10, 5 × 5-fold": Setting(Linear(10, 0.5), 120, {"k": 5, "reps": 5}),
    },
    "two classes": {
        "80 × 4": Setting(Logistic(4, 0.9), 80),
        "140 × 12": Setting(Logistic(12, 0.6), 140),
        "400 × 6, 12% events, strata": Setting(Logistic(6, 0.8, intercept=-2.4), 400, {"strata": "y"}),
    },
    "several classes": {"150 × 5, 5-fold": Setting(Classes(5, 0.5), 150, FIVE)},
    "survival": {"120 × 6, 5-fold": Setting(Times(6, 0.5), 120, FIVE)},
    "leave-one-out": {
        "numbers, 50 × 8": Setting(Linear(8, 0.6), 50, scheme=loocv),
        "two classes, 90 × 5": Setting(Logistic(5, 0.6), 90, scheme=loocv),
    },
    "groups and blocks": {
        "numbers, 240 × 4, 30 groups": Setting(Linear(4, 0.8, group_size=8), 240, GROUPS),
        "two classes, 240 × 4, 30 groups": Setting(Logistic(4, 0.8, group_size=8), 240, GROUPS),
        "two classes, 300 × 3, each of 12 groups left out": Setting(
            Logistic(3, 0.8, group_size=25), 300, GROUPS, loocv
        ),
        "numbers, 200 × 3, 25 blocks as folds": Setting(Linear(3, 0.8, group_size=8), 200, {"folds": "team"}),
    },
    "flexible models": {
        "nearest neighbours, 80 × 3, 5-fold": Setting(Linear(3, 0.9), 80, FIVE, model=NEIGHBOURS),
        "forest, 90 × 4, 5-fold": Setting(Logistic(4, 1), 90, FIVE, model=FOREST, metrics=VOTED),
    },
    "bootstrap": {
        "numbers, 80 × 8": Setting(Linear(8, 0.5), 80, {"times": 50}, bootstrap),
        "two classes, 130 × 7": Setting(Logistic(7, 0.6), 130, {"times": 50}, bootstrap),
        "nearest neighbours, 80 × 3": Setting(Linear(3, 0.9), 80, {"times": 20}, bootstrap, NEIGHBOURS),
    },
}


@dataclass
class Comparison:
    """Two models of 160 rows, which are equally good unless noise of sd `handicap` is added to the second's x1."""

    options: dict = field(default_factory=dict)
    scheme: Callable = cv
    terms: tuple = ("x0", "x1")
    group_size: int = 1
    handicap: float = 0


COMPARISONS = {
    "equal, 10-fold": Comparison(),
    "equal, 32 groups": Comparison(GROUPS, group_size=5),
    "equal, leave-one-out": Comparison(scheme=loocv),
    "equal, bootstrap": Comparison({"times": 30}, bootstrap),
    "equal, two useless predictors each": Comparison(terms=("x0 + x2 + x3", "x1 + x4 + x5")),
    "unequal, 10-fold": Comparison(handicap=3),
}
