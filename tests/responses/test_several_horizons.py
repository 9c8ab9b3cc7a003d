"""One run with several horizons must say at each what the run with that horizon alone says."""

import io
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest

from rvalid import *
from tests.reference.survival import PATIENTS

HORIZONS = (8, 15)
SCHEMES = {
    "cv": partial(cv, data=PATIENTS, k=3, seed=1),
    "bootstrap": partial(bootstrap, data=PATIENTS, times=4, seed=1),
    "holdout": partial(holdout, data=PATIENTS, seed=1),
}


def models(horizon):
    return {terms: coxph(f"Surv(time, cause) ~ {terms}", horizon=horizon, event=1) for terms in ("age", "age + marker")}


@cache
def result(scheme, horizon):
    return SCHEMES[scheme](models(horizon))


def saved(x):
    return pd.read_csv(io.StringIO(predictions(x).to_csv(index=False)))


def assert_same_at_each_horizon(table_for):
    whole = table_for(HORIZONS)
    assert set(whole.horizon) == set(HORIZONS)
    for horizon in HORIZONS:
        alone = pd.DataFrame(table_for(horizon))
        assert list(whole.columns.drop("horizon")) == list(alone.columns.drop("horizon", errors="ignore"))
        own = pd.DataFrame(whole[whole.horizon == horizon])[alone.columns].reset_index(drop=True)
        pd.testing.assert_frame_equal(own, alone, check_dtype=False)


VERBS = {
    "folds": ("cv", lambda x: x),
    "predictions": ("cv", predictions),
    "summary": ("cv", summary),
    "summary of a holdout": ("holdout", summary),
    "summary of a bootstrap": ("bootstrap", summary),
    "summary of a saved table": ("cv", lambda x: summary(saved(x))),
    "summary by subgroup": ("cv", partial(summary, by="site", metrics="brier")),
    "full interval": ("cv", partial(summary, metrics="brier", interval="full")),
    "heterogeneity": ("cv", partial(heterogeneity, by="stage", metric="brier")),
    "compare": ("cv", compare),
    "compare a saved table": ("holdout", lambda x: compare(saved(x))),
    "compare bootstraps": ("bootstrap", compare),
    "auc": ("cv", auc),
    "roc": ("cv", roc),
    "pr_curve": ("cv", pr_curve),
    "best_threshold": ("cv", best_threshold),
    "calibration": ("cv", partial(calibration, bins=3)),
    "smooth calibration": ("bootstrap", partial(calibration, smooth=True)),
    "decision_curve": ("cv", partial(decision_curve, thresholds=[0.1, 0.3])),
    "optimism": ("bootstrap", optimism),
    "stability": ("bootstrap", stability),
    "importance": ("cv", partial(importance, times=1)),
}


@pytest.mark.parametrize("name", VERBS)
def test_a_verb_gives_each_horizon_its_own_rows(name):
    scheme, verb = VERBS[name]
    assert_same_at_each_horizon(lambda horizon: verb(result(scheme, horizon)))


@pytest.mark.parametrize("verb", [predictions, auc, partial(summary, metrics="brier", by="site")])
def test_a_verb_on_a_fit_gives_each_horizon_its_own_rows(verb):
    assert_same_at_each_horizon(lambda horizon: verb(models(horizon)["age"].fit(PATIENTS)))


def test_the_horizon_goes_on_the_right():
    for table in (result("cv", HORIZONS), auc(result("holdout", HORIZONS)), summary(result("holdout", HORIZONS))):
        assert table.columns[-1] == "horizon"


def test_a_learning_curve_gives_each_horizon_its_own_rows():
    assert_same_at_each_horizon(
        lambda horizon: learning_curve(models(horizon)["age"], PATIENTS, sizes=[0.7, 1.0], k=2, seed=1)
    )


def test_a_fit_has_one_set_of_residuals():
    several, one = (residuals(models(horizon)["age"].fit(PATIENTS)) for horizon in (HORIZONS, HORIZONS[0]))
    pd.testing.assert_frame_equal(several, one)


def test_a_printed_result_has_each_horizons_estimates():
    shown = repr(result("cv", HORIZONS))
    assert "by times 8 and 15" in shown
    for estimate in summary(result("cv", HORIZONS), metrics="brier").estimate:
        assert f"{estimate:.3f}"[:4] in shown


@pytest.mark.filterwarnings("ignore:.*same horizon")
def test_models_of_one_horizon_each_are_told_apart():
    run = cv({"early": models(8)["age"], "late": models(15)["age"]}, PATIENTS, k=2, seed=1)
    assert "by time 8 (for 'early')" in repr(run)
    assert "by time 15 (for 'late')" in repr(run)
    assert run.horizon.tolist() == [8, 8, 15, 15]
    for each in (run, saved(run)):
        assert auc(each)[["model", "horizon"]].to_numpy().tolist() == [["early", 8], ["late", 15]]


def test_risks_made_elsewhere_may_have_a_row_for_each_horizon():
    risks = predict(models(HORIZONS)["age"].fit(PATIENTS), type="response")
    long = PATIENTS.join(risks.melt(value_name="risk", ignore_index=False)).sort_values("horizon", kind="stable")
    table = predictions(long, actual="cause", predicted="risk", time="time", horizon="horizon", event=1)
    np.testing.assert_allclose(
        summary(table).estimate,
        summary(models(HORIZONS)["age"].fit(PATIENTS), metrics=[*summary(table).metric.unique()]).estimate,
    )
