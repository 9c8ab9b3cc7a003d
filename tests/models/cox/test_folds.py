"""Folds that are solved together give what refitting each gives."""

import numpy as np
import pandas as pd
import pytest

from rvalid import *


def patients(seed, n=120):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    time = np.ceil(8 * rng.exponential(np.exp(-x))) / 8
    arm, weight = rng.choice(list("abc"), n), rng.uniform(0.5, 2, n)
    return pd.DataFrame({"t": time, "s": 1 * (rng.random(n) < 0.7), "x": x, "arm": arm, "w": weight, "day": range(n)})


SCHEMES = {
    "cv": lambda model, data, **more: cv(model, data, k=4, reps=2, seed=1, **more),
    "loocv": lambda model, data, **more: loocv(model, data[:50], **more),
    "bootstrap": lambda model, data, **more: bootstrap(model, data, 12, seed=1, **more),
    "time": lambda model, data, **more: rolling_origin(model, data, time="day", initial=60, assess=9, skip=19, **more),
}


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(
    "model",
    [
        coxph("Surv(t, s) ~ x * arm", horizon=[0.5, 1]),
        coxph("Surv(t, s) ~ x + offset(log(w))", weights="w", horizon=1),
    ],
    ids=["horizons", "weights"],
)
def test_tied_times_weights_and_offsets(model, scheme):
    data = patients(list(SCHEMES).index(scheme))
    quick, slow = (SCHEMES[scheme](model, data, method=method) for method in ("auto", "refit"))
    assert quick.method == "exact"
    np.testing.assert_allclose(predictions(quick).predicted, predictions(slow).predicted, atol=1e-8)
    if scheme == "bootstrap":
        np.testing.assert_allclose(optimism(quick).corrected, optimism(slow).corrected, atol=1e-7)


@pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")
@pytest.mark.parametrize("statuses", [[1, 1, 0], [1, 0, 0]], ids=["lost level", "no maximum"])
def test_a_fold_that_cannot_estimate_a_coefficient_does_not_borrow_it(statuses):
    data = patients(5).assign(rare=0, fold=lambda d: d.day % 3)
    rows = [0, 3, 6] if statuses[1] else [0, 1, 2]
    data.loc[rows, ["rare", "s", "t"]] = np.column_stack([[1, 1, 1], statuses, [1, 2, 3]])
    model = coxph("Surv(t, s) ~ x + rare", horizon=1)
    quick, slow = (cv(model, data, folds="fold", method=method) for method in ("auto", "refit"))
    assert quick.method == "mixed"
    np.testing.assert_allclose(predictions(quick).predicted, predictions(slow).predicted, atol=1e-8)


def test_a_fold_whose_follow_up_ends_before_the_horizon_is_refused():
    data = patients(6).assign(t=lambda d: d.t.clip(upper=2))
    data.loc[0, "t"] = 9
    with pytest.raises(RvalidError, match="follow-up ends at 2"):
        cv(coxph("Surv(t, s) ~ x", horizon=3), data, k=3, seed=1)


@pytest.mark.parametrize("terms", ["ns(x, 2)", "x + strata(arm)"])
def test_other_models_are_refitted(terms):
    assert cv(coxph(f"Surv(t, s) ~ {terms}", horizon=0.5), patients(7), k=3, seed=1).method == "refit"
