"""The populations, models and schemes in which intervals.py tries the intervals.

For another kind of response, write a class with `draw`, `model` and `metrics`, and add a table to COVERAGE.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.special import expit

from rvalid import *

PREDICTORS = ". - team - weight"


@dataclass
class Linear:
    """Two of p normal predictors have the coefficient `signal`. A group shares an effect and half their variance.

    With `unequal`, rows with a positive first predictor are sampled three times as often, and `weight` undoes that.
    """

    p: int
    signal: float
    intercept: float = 0
    group_size: int = 1
    heavy_tails: bool = False
    unequal: bool = False

    metrics = ("mse", "mae", "r_squared")

    def draw(self, rng, n):
        team = np.arange(n) // self.group_size
        x = rng.normal(size=(n, self.p))
        eta = np.full(n, float(self.intercept))
        weight = np.ones(n)
        if self.group_size > 1:
            x = (x + rng.normal(size=(n, self.p))[team]) / np.sqrt(2)
            eta += rng.normal(size=n)[team]
        if self.unequal:
            x[:, 0] = np.abs(x[:, 0]) * rng.choice([-1, 1], n, p=[0.25, 0.75])
            weight[x[:, 0] < 0] = 3
        eta += self.signal * (x[:, 0] + x[:, 1])
        return pd.DataFrame(x).add_prefix("x").assign(team=team, weight=weight, **self.response(rng, eta))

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


class Counts(Linear):
    """Negative binomial, with a theta of 2."""

    metrics = ("deviance", "mae", "oe_ratio")

    def response(self, rng, eta):
        return {"y": rng.poisson(np.exp(eta) * rng.gamma(2, 1 / 2, len(eta)))}

    def model(self, terms=PREDICTORS):
        return glm_nb(f"y ~ {terms}")


class Classes(Linear):
    """Three classes, whose log odds against the middle one are minus and plus the linear predictor."""

    metrics = ("log_loss", "brier", "accuracy", "f1", "kappa", "auc")

    def response(self, rng, eta):
        utility = np.outer(eta, [-1, 0, 1]) + rng.gumbel(size=(len(eta), 3))
        return {"y": pd.Categorical.from_codes(utility.argmax(axis=1), ["a", "b", "c"])}

    def model(self, terms=PREDICTORS):
        return multinom(f"y ~ {terms}")


class Ordered(Linear):
    """Four classes with proportional odds."""

    metrics = ("log_loss", "accuracy", "auc", "rps", "weighted_kappa")

    def response(self, rng, eta):
        codes = np.digitize(eta + rng.logistic(size=len(eta)), [-1.2, 0, 1.2])
        return {"y": pd.Categorical.from_codes(codes, ["a", "b", "c", "d"], ordered=True)}

    def model(self, terms=PREDICTORS):
        return polr(f"y ~ {terms}")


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
    """n rows of a population. `model` and `metrics` replace the population's own. Quick settings get more data sets."""

    population: object
    n: int
    options: dict = field(default_factory=dict)
    scheme: Callable = cv
    model: object = None
    metrics: object = None
    data_sets: int = 100


def median_error(actual, predicted):
    return np.median(np.abs(actual - predicted))


def own_mse(actual, predicted):
    return np.mean((actual - predicted) ** 2)


GROUPS = {"groups": "team"}
REPEATS = {"reps": 10}
FIVE = {"k": 5}
FOREST = random_forest(f"y ~ {PREDICTORS}", ntree=10)
TUNED = tune([lm("y ~ x0"), lm("y ~ x0 + x1"), lm("y ~ x0 + x1 + x2 + x3"), lm(f"y ~ {PREDICTORS}")], k=5)
# A small forest gives probabilities of exactly 0 and 1, which have no logit.
VOTED = ("brier", "accuracy", "f1", "auc")

COVERAGE = {
    "linear": {
        "50 × 5": Setting(Linear(5, 0.7), 50, data_sets=300),
        "100 × 20, noise": Setting(Linear(20, 0), 100, data_sets=300),
        "100 × 10, weak": Setting(Linear(10, 0.2), 100, data_sets=300),
        "100 × 5, heavy tails": Setting(Linear(5, 1, heavy_tails=True), 100, data_sets=300),
        "200 × 60": Setting(Linear(60, 1), 200, data_sets=200),
        "500 × 5": Setting(Linear(5, 1), 500, data_sets=300),
        "100 × 20, 2-fold": Setting(Linear(20, 0.7), 100, {"k": 2}, data_sets=300),
        "100 × 20, 10 × 10-fold": Setting(Linear(20, 0.7), 100, REPEATS, data_sets=300),
        "100 × 20, leave-one-out": Setting(Linear(20, 0.7), 100, scheme=loocv, data_sets=300),
        "200 × 5, holdout": Setting(Linear(5, 1), 200, scheme=holdout, data_sets=200),
        "200 × 5, 20 groups": Setting(Linear(5, 1, group_size=10), 200, GROUPS, data_sets=200),
        "100 × 10, sampling weights": Setting(
            Linear(10, 0.7, unequal=True), 100, {"sampling_weights": "weight"}, data_sets=200
        ),
        "60 × 10, tuned, 5-fold": Setting(Linear(10, 0.3), 60, FIVE, model=TUNED),
        "60 × 5, forest, 5-fold": Setting(Linear(5, 0.7), 60, FIVE, model=FOREST),
    },
    "logistic": {
        "50 × 5": Setting(Logistic(5, 0.8), 50),
        "100 × 10": Setting(Logistic(10, 0.7), 100),
        "100 × 3, strong": Setting(Logistic(3, 1.8), 100),
        "150 × 5, weak": Setting(Logistic(5, 0.25), 150),
        "300 × 5, 8% events, strata": Setting(Logistic(5, 0.7, intercept=-2.8), 300, {"strata": "y"}),
        "500 × 5": Setting(Logistic(5, 0.7), 500),
        "100 × 10, 10 × 10-fold": Setting(Logistic(10, 0.7), 100, REPEATS),
        "100 × 10, leave-one-out": Setting(Logistic(10, 0.7), 100, scheme=loocv),
        "200 × 5, holdout": Setting(Logistic(5, 0.7), 200, scheme=holdout, data_sets=200),
        "200 × 5, 20 groups": Setting(Logistic(5, 0.7, group_size=10), 200, GROUPS),
        "80 × 5, forest, 5-fold": Setting(Logistic(5, 1), 80, FIVE, model=FOREST, metrics=VOTED),
    },
    "other metrics": {
        "logistic, 150 × 10, calls": Setting(
            Logistic(10, 0.7, intercept=-0.8),
            150,
            metrics=("precision", "recall", "specificity", "npv", "balanced_accuracy", "kappa", "mcc"),
        ),
        "logistic, 150 × 10, risks": Setting(
            Logistic(10, 0.7, intercept=-0.8),
            150,
            metrics=("average_precision", "calibration_intercept", "oe_ratio", "scaled_brier", "nagelkerke_r2"),
        ),
        "logistic, 150 × 10, distances": Setting(
            Logistic(10, 0.7, intercept=-0.8), 150, metrics=("ici", "e90", "emax")
        ),
        "linear, 100 × 10": Setting(Linear(10, 0.7, intercept=8), 100, metrics=("rmse", "mape", "oe_ratio")),
        "linear, 100 × 20, own": Setting(Linear(20, 0.7), 100, metrics=(own_mse, median_error)),
    },
    "other responses": {
        "negative binomial, 100 × 10": Setting(Counts(10, 0.4, intercept=1), 100, FIVE),
        "three classes, 120 × 6": Setting(Classes(6, 0.6), 120, FIVE),
        "ordered classes, 100 × 10": Setting(Ordered(10, 0.7), 100, FIVE),
        "survival, 100 × 10": Setting(Times(10, 0.5), 100, FIVE),
    },
}

IGNORED_GROUPS = {"linear, 200 × 5, 20 groups": Setting(Linear(5, 1, group_size=10), 200, data_sets=200)}

NESTED = {
    "linear, 100 × 20, noise": Setting(Linear(20, 0), 100, metrics=["mse"]),
    "logistic, 100 × 10": Setting(Logistic(10, 0.7), 100, metrics=["log_loss"]),
}


def resampled(population, n, times=100, **more):
    return Setting(population, n, {"times": times}, bootstrap, **more)


OPTIMISM = {
    "linear": {
        "50 × 5": resampled(Linear(5, 0.7), 50),
        "100 × 20, noise": resampled(Linear(20, 0), 100),
        "100 × 5, heavy tails": resampled(Linear(5, 1, heavy_tails=True), 100),
        "300 × 5": resampled(Linear(5, 1), 300),
        "200 × 5, 20 groups": Setting(Linear(5, 1, group_size=10), 200, {"times": 100, **GROUPS}, bootstrap),
        "60 × 10, tuned": resampled(Linear(10, 0.3), 60, 25, model=TUNED),
        "60 × 5, forest": resampled(Linear(5, 0.7), 60, 25, model=FOREST, data_sets=200),
    },
    "logistic": {
        "50 × 5": resampled(Logistic(5, 0.8), 50),
        "100 × 10": resampled(Logistic(10, 0.7), 100),
        "150 × 5, weak": resampled(Logistic(5, 0.25), 150),
        "300 × 5, 8% events": resampled(Logistic(5, 0.7, intercept=-2.8), 300, 50),
        "80 × 5, forest": resampled(Logistic(5, 1), 80, 25, model=FOREST, metrics=VOTED),
    },
    "other responses": {
        "three classes, 120 × 6": resampled(Classes(6, 0.6), 120, 40, data_sets=200),
        "ordered classes, 100 × 10": resampled(Ordered(10, 0.7), 100, 40),
        "survival, 100 × 10": resampled(Times(10, 0.5), 100, 40),
    },
}


@dataclass
class Comparison:
    """Two models of 200 rows, which are equally good unless noise of sd `handicap` is added to the second's x1.

    Comparisons differ in `first_seed`, or they would all share the luck of the same data sets.
    """

    first_seed: int
    options: dict = field(default_factory=dict)
    terms: tuple = ("x0", "x1")
    group_size: int = 1
    handicap: float = 0
    data_sets: int = 100


EQUAL_MODELS = {
    "10-fold": Comparison(0, data_sets=500),
    "10-fold, 20 groups": Comparison(10_000, GROUPS, group_size=10, data_sets=200),
    "10-fold, five predictors each": Comparison(
        20_000, terms=("x0 + x2 + x3 + x4 + x5", "x1 + x6 + x7 + x8 + x9"), data_sets=200
    ),
    "10 × 10-fold": Comparison(30_000, REPEATS),
    "leave-one-out": Comparison(40_000, {"k": "loo"}),
}
UNEQUAL_MODELS = {name: replace(each, handicap=3, data_sets=100) for name, each in EQUAL_MODELS.items()}
