import io
from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn import metrics as sk

from rvalid import *
from rvalid.metrics.catalogue import names_for
from tests.contract import DATA
from tests.reference import same

MODEL = glm("sick ~ x + z", binomial)
WEIGHTED = DATA.assign(w=np.where(DATA.sick == "yes", 1.25, 4.5) + DATA.day % 3)


@pytest.mark.parametrize("scheme", [partial(cv, k=3), holdout, partial(bootstrap, times=3)])
def test_they_weight_the_metrics_and_leave_the_fit_alone(scheme):
    result = scheme(MODEL, WEIGHTED, seed=1, sampling_weights="w")
    table = predictions(result)
    same(table.predicted, predictions(scheme(MODEL, WEIGHTED, seed=1)).predicted)
    same(table.sampling_weight, WEIGHTED.w[table.row])
    peers = [sk.roc_auc_score, sk.brier_score_loss, sk.log_loss, sk.average_precision_score]
    wanted = [peer(table.actual, table.predicted, sample_weight=table.sampling_weight) for peer in peers]
    names = ["auc", "brier", "log_loss", "average_precision"]
    same(summary(table.assign(fold=None, row=range(len(table))), metrics=names).estimate, wanted)
    if not result._runs[0].scheme.corrects_optimism:
        saved = pd.read_csv(io.StringIO(table.to_csv(index=False)))
        found = [summary(x, metrics=names, interval="naive")[["estimate", "std_error"]] for x in (saved, result)]
        same(*found)


def test_errors_are_sandwich_errors_whatever_the_scale_of_the_weights():
    table = predictions(cv(MODEL, WEIGHTED, k=3, seed=1, sampling_weights="w"))
    peer = sm.WLS((table.actual - table.predicted) ** 2, np.ones(len(table)), table.sampling_weight).fit(cov_type="HC1")
    for scale in (1, 1000):
        row = summary(table.assign(sampling_weight=scale * table.sampling_weight), metrics="brier").iloc[0]
        same([row.estimate, row.std_error, row.n], [peer.params.iloc[0], peer.bse.iloc[0], len(table)])


@pytest.mark.parametrize(
    ("scheme", "options"),
    [
        (partial(cv, k=3), {"interval": "naive"}),
        (partial(cv, k=3), {"interval": "full"}),
        (partial(cv, k=3, groups="site"), {"interval": "full"}),
        (partial(cv, k=3), {"interval": "nested", "nested_reps": 3}),
        (partial(rolling_origin, initial=30), {}),
        (partial(bootstrap, times=10), {}),
        (holdout, {}),
    ],
    ids=["naive", "full", "groups", "nested", "serial", "bootstrap", "holdout"],
)
def test_rows_of_next_to_no_weight_move_no_estimate_and_no_bound(scheme, options):
    is_light = DATA.day % 7 == 0
    data, model = DATA.assign(w=np.where(is_light, 1e-12, 1.5)), lm("y ~ x", weights="w")
    runs = (scheme(model, rows, seed=1, sampling_weights="w") for rows in (data, data.assign(y=data.y + 20 * is_light)))
    before, after = (summary(run, metrics=["mse", "mae"], **options).loc[:, "estimate":"conf_high"] for run in runs)
    assert before.notna().all(axis=None)
    same(after, before, 1e-6)


OF_INTERVALS = {"coverage", "interval_width"}
BY_COX = {"ici", "e90", "emax"}
"""To the Cox regression behind these, as to R's, copies are tied times and a weight is not."""


@pytest.mark.parametrize(
    ("model", "left_out"),
    [
        (lm("y ~ x"), set()),
        (glm("count ~ x", poisson), {"mape"}),
        (MODEL, OF_INTERVALS | {"mape", "e90"}),  # A quantile interpolates between rows, and copies are more rows.
        (polr("grade ~ x"), OF_INTERVALS),
        (coxph("Surv(time, status) ~ x", horizon=1), OF_INTERVALS | BY_COX | {"calibration_slope"}),
        (coxph("Surv(time, status * (1 + (day %% 3 == 0))) ~ x", horizon=1, event=1), OF_INTERVALS | BY_COX),
    ],
    ids=["numbers", "counts", "two classes", "ordered classes", "survival", "competing risks"],
)
def test_in_every_metric_a_whole_weight_is_that_many_copies(model, left_out):
    fit, new = model.fit(DATA[:24]), DATA[24:].assign(copies=1 + DATA.day % 4)
    names = [name for name in names_for([fit.sample.response]) if name not in left_out]
    weighted = predictions(external(fit, new, sampling_weights="copies", metrics=names))
    repeated = external(fit, new.loc[new.index.repeat(new.copies)].reset_index(drop=True))
    found, wanted = (summary(x, metrics=names).set_index("metric").estimate for x in (weighted, repeated))
    assert wanted.notna().all()
    assert found.to_dict() == pytest.approx(wanted.to_dict())


def test_curves_are_weighted():
    table = predictions(cv(MODEL, WEIGHTED, k=3, seed=1, sampling_weights="w"))
    weights = {"sample_weight": table.sampling_weight}
    fpr, sensitivity, _ = sk.roc_curve(table.actual, table.predicted, drop_intermediate=False, **weights)
    same(roc(table).fpr, fpr)
    same(roc(table).sensitivity, sensitivity)
    tn, fp, fn, tp = sk.confusion_matrix(table.actual, table.predicted >= 0.5, **weights).ravel()
    same(confusion(table).n, [tp, fp, tn, fn])
    same(decision_curve(table, thresholds=[0.5]).net_benefit, [(tp - fp) / (tp + fp + tn + fn)])


@pytest.mark.parametrize(
    ("weights", "message"),
    [(0 * DATA.x, "positive"), (DATA.gappy.abs(), "missing"), ("kind", "text"), ([1], "1 values")],
)
def test_bad_ones_are_refused(weights, message):
    with pytest.raises(RvalidError, match=message):
        cv(MODEL, DATA, sampling_weights=weights)
