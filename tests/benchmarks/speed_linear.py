"""The benchmark's rows for lm and glm."""

from functools import partial

import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, LeaveOneOut, RepeatedKFold, cross_val_predict, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer
from timing import Row, simulate

from rvalid import *

LINEAR = lm("y ~ .")
LOGISTIC = glm("y ~ .", binomial)
SPLINES = glm("y ~ bs(x0, 4) + bs(x1, 4) + . - x0 - x1", binomial)
TEN_FOLDS = KFold(10, shuffle=True, random_state=1)
TEN_BY_TEN = RepeatedKFold(n_splits=10, n_repeats=10, random_state=1)
NO_PENALTY = {"alpha": 0} if "alpha" in LogisticRegression().get_params() else {"C": np.inf}  # Renamed in 1.10.
LOGIT = LogisticRegression(**NO_PENALTY, solver="newton-cholesky", tol=1e-8)
SPLINE_BASIS = SplineTransformer(n_knots=3, knots="quantile", extrapolation="continue", include_bias=False)
SPLINE_LOGIT = make_pipeline(make_column_transformer((SPLINE_BASIS, [0, 1]), remainder="passthrough"), LOGIT)
SCORES = ["accuracy", "roc_auc", "neg_log_loss"]
MEGABYTES_FOR_A_MILLION = 450
"""With 20 predictors: the result's copy of the columns, the model matrix, and a dozen values for each row."""


def linear_kfold(n, p):
    x, y, data = simulate(n, p, False)
    peer = partial(cross_val_predict, Ridge(0, solver="cholesky"), x, y, cv=TEN_FOLDS)
    return partial(cv, LINEAR, data, seed=1), peer


def linear_loo(n, p):
    x, y, data = simulate(n, p, False)
    return partial(loocv, LINEAR, data), partial(RidgeCV(alphas=[1e-10], store_cv_results=True).fit, x, y)


def logistic_kfold(n, p, model=LOGISTIC, peer=LOGIT):
    x, y, data = simulate(n, p, True)
    theirs = partial(cross_val_predict, peer, x, y, cv=TEN_FOLDS, method="predict_proba")
    return partial(cv, model, data, seed=1), theirs


def logistic_loo(n, p):
    x, y, data = simulate(n, p, True)
    peer = partial(cross_val_predict, LOGIT, x, y, cv=LeaveOneOut(), method="predict_proba")
    return partial(loocv, LOGISTIC, data), peer


def logistic_repeated(n, p, model=LOGISTIC, peer=LOGIT):
    x, y, data = simulate(n, p, True)
    return partial(cv, model, data, reps=10, seed=1), partial(cross_validate, peer, x, y, cv=TEN_BY_TEN, scoring=SCORES)


def logistic_bootstrap(n, p):
    x, y, data = simulate(n, p, True)
    x = sm.add_constant(x)

    def loop():
        rng = np.random.default_rng(1)
        for _ in range(200):
            drawn = rng.integers(n, size=n)
            left_out = np.bincount(drawn, minlength=n) == 0
            sm.GLM(y[drawn], x[drawn], sm.families.Binomial()).fit().predict(x[left_out])

    return partial(bootstrap, LOGISTIC, data, 200, seed=1), loop


def area(n):
    x, y, _ = simulate(n, 1, True)
    return partial(auc, y, x[:, 0]), partial(roc_auc_score, y, x[:, 0])


def loo_against_one_fit(n, p):
    x, y, data = simulate(n, p, True)
    x = sm.add_constant(x)
    return partial(loocv, LOGISTIC, data), lambda: sm.GLM(y, x, sm.families.Binomial()).fit()


def loo_with_a_rare_level(n, p):
    data = simulate(n, p, True)[2].assign(site=np.resize(list("abc"), n))
    rare = data.copy()
    rare.loc[:2, ["site", "y"]] = "d", 0
    return partial(loocv, LOGISTIC, rare), partial(loocv, LOGISTIC, data)


def bootstrap_with_rare_levels(n, p):
    """Nearly every resample lacks some of the ten sites that have one row each."""
    data = simulate(n, p, True)[2].assign(site=np.arange(n) % 20)
    rare = data.assign(site=np.where(data.index < 10, data.index, 10 + data.site % 10))
    model = lm("x0 ~ . - site + factor(site)")
    return [partial(bootstrap, model, each, 200, seed=1) for each in (rare, data)]


def bootstrap_and_optimism(n, p):
    run = partial(bootstrap, LOGISTIC, simulate(n, p, True)[2], 200, seed=1)
    return lambda: optimism(run(), metrics=["auc", "brier", "calibration_slope"]), run


def against_refitting(n, formula, levels):
    data = simulate(n, 3, False)[2].assign(site=pd.Categorical(np.arange(n) % levels))
    run = partial(cv, lm(formula), data, seed=1)
    return run, partial(run, method="refit")


def wide_factor_with_an_empty_level(n, levels):
    data = simulate(n, 3, True)[2].assign(site=pd.Categorical(np.arange(n) % levels))
    empty = data.assign(y=data.y.where(data.site != 0, 0))
    return partial(cv, LOGISTIC, empty, seed=1), partial(cv, LOGISTIC, data, seed=1)


def adjustment(n, p):
    result = loocv(LINEAR, simulate(n, p, False)[2])
    return partial(summary, result, adjust=True), partial(summary, result)


def profile_intervals(n, p):
    data = simulate(n, p, True)[2]
    return partial(tidy, LOGISTIC.fit(data), conf_int=True), partial(LOGISTIC.fit, data)


def nested_interval(n, p):
    results = (cv(LINEAR, simulate(n, p, False)[2], seed=1, method=method) for method in ("auto", "refit"))
    return [partial(summary, result, interval="nested") for result in results]


def growth(n, p):
    return [partial(cv, LOGISTIC, simulate(rows, p, True)[2], seed=1) for rows in (n, n // 10)]


ROWS = [
    Row("lm, 10-fold, 1,000,000 × 20", "`Ridge`", partial(linear_kfold, 1_000_000, 20), 4, MEGABYTES_FOR_A_MILLION),
    Row(
        "lm, leave-one-out, 1,000,000 × 20", "`RidgeCV`", partial(linear_loo, 1_000_000, 20), 1, MEGABYTES_FOR_A_MILLION
    ),
    Row("logistic, 10-fold, 200,000 × 20", "`LogisticRegression`", partial(logistic_kfold, 200_000, 20), 4),
    Row("logistic, leave-one-out, 2,000 × 10", "`LogisticRegression`", partial(logistic_loo, 2_000, 10), 50),
    Row("logistic, 10 × 10-fold, 500 × 8", "`LogisticRegression`", partial(logistic_repeated, 500, 8), 15),
    Row("logistic, 200 resamples, 2,000 × 10", "a statsmodels loop", partial(logistic_bootstrap, 2_000, 10), 8),
    Row("`auc` with its interval, 1,000,000", "`roc_auc_score`", partial(area, 1_000_000), 2.5),
    Row(
        "logistic with two splines, 10 × 10-fold, 2,000 × 10",
        "a spline pipeline",
        partial(logistic_repeated, 2_000, 10, SPLINES, SPLINE_LOGIT),
        4,
    ),
    Row(
        "logistic with two splines, 10-fold, 100,000 × 10",
        "a spline pipeline",
        partial(logistic_kfold, 100_000, 10, SPLINES, SPLINE_LOGIT),
        1.3,
    ),
    Row("logistic, leave-one-out, 200,000 × 20", "one statsmodels fit", partial(loo_against_one_fit, 200_000, 20), 0.5),
    Row(
        "logistic, leave-one-out, 2,000 × 11, with a level of 3 rows and no events",
        "itself without that level",
        partial(loo_with_a_rare_level, 2_000, 10),
        0.1,
    ),
    Row(
        "lm, 200 resamples, 2,000 × 10, with 20 sites of which 10 have one row",
        "itself with sites of one size",
        partial(bootstrap_with_rare_levels, 2_000, 10),
        0.4,
    ),
    Row(
        "`bootstrap`, then `optimism` of AUC, Brier score and slope, 2,000 × 10",
        "`bootstrap` alone",
        partial(bootstrap_and_optimism, 2_000, 10),
        1 / 7,
    ),
    Row(
        "lm of `poly(x0, 3) * site + x1 * x2`, 5 sites, 10-fold, 200,000 rows",
        '`method="refit"`',
        partial(against_refitting, 200_000, "y ~ poly(x0, 3) * site + x1 * x2", 5),
    ),
    Row(
        "lm of `ns(x0, 4) + site`, 500 sites, 10-fold, 5,000 rows",
        '`method="refit"`',
        partial(against_refitting, 5_000, "y ~ ns(x0, 4) + site", 500),
    ),
    Row(
        "logistic, 10-fold, 20,000 rows, 500 sites of which one has no events",
        "itself with events in all",
        partial(wide_factor_with_an_empty_level, 20_000, 500),
    ),
    Row("`adjust=True` after lm's leave-one-out, 20,000 × 10", "`summary` without it", partial(adjustment, 20_000, 10)),
    Row("profile intervals of a logistic fit, 2,000 × 100", "the fit", partial(profile_intervals, 2_000, 100)),
    Row("nested interval, lm, 100 × 20", '`method="refit"`', partial(nested_interval, 100, 20)),
    Row("logistic, 10-fold, 1,000,000 × 20", "itself on a tenth of the rows", partial(growth, 1_000_000, 20)),
]
