"""Whole rvalid calls timed beside scikit-learn and a plain statsmodels loop, in one run.

Usage: python tests/benchmarks/speed.py [WORD ...], to run only the rows whose names hold one of the words.
"""

import sys
import time
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, LeaveOneOut, RepeatedKFold, cross_val_predict, cross_validate

from rvalid import auc, binomial, bootstrap, cv, glm, lm, loocv, model_matrix, summary

LINEAR, LOGISTIC = lm("y ~ ."), glm("y ~ .", binomial)
TEN_FOLDS = KFold(10, shuffle=True, random_state=1)
NO_PENALTY = {"alpha": 0} if "alpha" in LogisticRegression().get_params() else {"C": np.inf}  # Renamed in 1.10.
LOGIT = LogisticRegression(**NO_PENALTY, solver="newton-cholesky", tol=1e-8)


def simulate(n, p, binary):
    """Normal predictors with a correlation of 0.5 between every pair."""
    rng = np.random.default_rng(1)
    x = (rng.normal(size=(n, p)) + rng.normal(size=(n, 1))) / np.sqrt(2)
    eta = x @ rng.normal(size=p) * np.sqrt(2 / p)
    y = (rng.random(n) < 1 / (1 + np.exp(-eta))).astype(int) if binary else eta + rng.normal(size=n)
    return x, y, pd.DataFrame(x).add_prefix("x").assign(y=y)


def seconds(work, times=5):
    """The best of a few runs."""
    spans = []
    for _ in range(times):
        start = time.perf_counter()
        work()
        spans.append(time.perf_counter() - start)
    return min(spans)


def peak_bytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def statsmodels_loop(x, y, binary, splits):
    x = sm.add_constant(x)
    for train, test in splits():
        model = sm.GLM(y[train], x[train], sm.families.Binomial()) if binary else sm.OLS(y[train], x[train])
        model.fit().predict(x[test])


def resamples(n, times):
    rng = np.random.default_rng(1)
    for _ in range(times):
        drawn = rng.integers(n, size=n)
        yield drawn, np.flatnonzero(np.bincount(drawn, minlength=n) == 0)


def linear_kfold(x, y, data):
    peer = partial(cross_val_predict, Ridge(0, solver="cholesky"), x, y, cv=TEN_FOLDS)
    return partial(cv, LINEAR, data, seed=1), peer, partial(TEN_FOLDS.split, x)


def linear_loo(x, y, data):
    return partial(loocv, LINEAR, data), partial(RidgeCV(alphas=[1e-10], store_cv_results=True).fit, x, y), None


def logistic_kfold(x, y, data):
    peer = partial(cross_val_predict, LOGIT, x, y, cv=TEN_FOLDS, method="predict_proba")
    return partial(cv, LOGISTIC, data, seed=1), peer, partial(TEN_FOLDS.split, x)


def logistic_loo(x, y, data):
    peer = partial(cross_val_predict, LOGIT, x, y, cv=LeaveOneOut(), method="predict_proba")
    return partial(loocv, LOGISTIC, data), peer, partial(LeaveOneOut().split, x)


def logistic_repeated(x, y, data):
    folds = RepeatedKFold(n_splits=10, n_repeats=10, random_state=1)
    peer = partial(cross_validate, LOGIT, x, y, cv=folds, scoring=["accuracy", "roc_auc", "neg_log_loss"])
    return partial(cv, LOGISTIC, data, reps=10, seed=1), peer, partial(folds.split, x)


def logistic_bootstrap(x, y, data):
    return partial(bootstrap, LOGISTIC, data, 200, seed=1), None, partial(resamples, len(y), 200)


def area(x, y, data):
    return partial(auc, y, x[:, 0]), partial(roc_auc_score, y, x[:, 0]), None


WORK = {
    "lm, 10-fold": (linear_kfold, 1_000_000, 20, False),
    "lm, leave-one-out": (linear_loo, 1_000_000, 20, False),
    "logistic, 10-fold": (logistic_kfold, 200_000, 20, True),
    "logistic, leave-one-out": (logistic_loo, 2_000, 10, True),
    "logistic, 10 × 10-fold": (logistic_repeated, 500, 8, True),
    "logistic, 200 resamples": (logistic_bootstrap, 2_000, 10, True),
    "auc with its interval": (area, 1_000_000, 1, True),
}


def compare_with_peers(name):
    make, n, p, binary = WORK[name]
    x, y, data = simulate(n, p, binary)
    ours, peer, splits = make(x, y, data)
    rounds = [(seconds(ours, 3), seconds(peer, 1) if peer else 0) for _ in range(4)]
    own, theirs = np.min(rounds, axis=0)
    against_peer = f"{theirs / own:.1f}×" if peer else ""
    against_loop = f"{seconds(partial(statsmodels_loop, x, y, binary, splits), 1) / own:.0f}×" if splits else ""
    peak = peak_bytes(ours)
    memory = f"{peak / 1e6:.0f} MB" + f" ({peak / (n * (p + 1) * 8):.1f}×)" * (n >= 100_000 and p > 1)
    print(f"| {name}, {n:,} × {p} | {own:.3f} s | {against_peer} | {against_loop} | {memory} |", flush=True)


def growth():
    for name, model, binary in (("lm", LINEAR, False), ("logistic", LOGISTIC, True)):
        small, large = (seconds(partial(cv, model, simulate(n, 20, binary)[2], seed=1)) for n in (100_000, 1_000_000))
        print(f"{name}, 10-fold: 1,000,000 rows take {large / small:.1f} times as long as 100,000")


def rich_formula():
    rng = np.random.default_rng(2)
    data = simulate(200_000, 3, False)[2].assign(site=rng.choice(list("abcde"), 200_000))
    model = lm("y ~ poly(x0, 3) * site + x1 * x2")
    fast, slow = (seconds(partial(cv, model, data, seed=1, method=method), 3) for method in ("auto", "refit"))
    one_fit = seconds(partial(model.fit, data))
    print(
        f"{model.formula}, 200,000 × {model_matrix(model.formula, data).shape[1]}: path {cv(model, data).method}, "
        f"{fast:.2f} s, {slow / fast:.0f} times as fast as method='refit', {one_fit / fast:.1f} "
        "times as fast as one fit"
    )


def nested_interval():
    result = cv(LINEAR, simulate(100, 20, False)[2], seed=1)
    print(f"nested interval, lm, 100 × 20, 50 repeats: {seconds(partial(summary, result, interval='nested')):.2f} s")


if __name__ == "__main__":
    words = sys.argv[1:]
    print("| work | rvalid | against scikit-learn | against a statsmodels loop | peak memory (× model matrix) |")
    print("| --- | --- | --- | --- | --- |")
    for name in WORK:
        if not words or any(word in name for word in words):
            compare_with_peers(name)
    if not words:
        growth()
        rich_formula()
        nested_interval()
