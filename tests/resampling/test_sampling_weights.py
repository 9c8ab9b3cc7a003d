import io
from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn import metrics as sk

from rvalid import *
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
