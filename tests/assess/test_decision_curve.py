from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from statsmodels.duration.survfunc import SurvfuncRight

from rvalid import *
from tests.reference import SAMPLE, same

RISK = 1 / (1 + np.exp(1 - 0.3 * SAMPLE.u))
FRAME = pd.DataFrame({"actual": SAMPLE.sick, "predicted": RISK, "row": SAMPLE.index})


def test_net_benefit():
    for row in decision_curve(FRAME, thresholds=[0, 0.4, 0.6, 0.99]).itertuples():
        tp, fp, tn, fn = confusion(FRAME, threshold=row.threshold).n
        odds = row.threshold / (1 - row.threshold)
        same([row.net_benefit, row.treat_all], [(tp - fp * odds) / 70, (tp + fn - (fp + tn) * odds) / 70])


@pytest.mark.parametrize("thresholds", [[1], [20], [], ["a"]])
def test_thresholds_must_be_risks(thresholds):
    with pytest.raises(RvalidError, match="threshold"):
        decision_curve(FRAME, thresholds=thresholds)


def gains(frame, threshold):
    return (frame.predicted >= threshold) * (frame.actual - (1 - frame.actual) * threshold / (1 - threshold))


def test_the_interval_is_that_of_a_mean_with_one_more_positive_of_each_kind():
    row, nobody = decision_curve(FRAME, thresholds=[0.4, 0.99], level=0.9).itertuples()
    error = gains(FRAME, 0.4).sem()
    low, high = -np.hypot(error, 0.4 / 0.6 / 70), np.hypot(error, 1 / 70)
    same([row.std_error, row.conf_low, row.conf_high], [error, *row.net_benefit + norm.ppf(0.95) * np.r_[low, high]])
    assert (nobody.net_benefit, np.isnan(nobody.conf_low)) == (0, True)


def test_copies_of_a_row_in_one_group_add_no_precision():
    copied = predictions(
        pd.concat([FRAME] * 3, ignore_index=True)[["actual", "predicted"]].assign(who=np.tile(range(70), 3)),
        groups="who",
    )
    same(decision_curve(copied, thresholds=[0.4]).std_error, [gains(FRAME, 0.4).sem()])


@pytest.mark.parametrize(
    "scheme",
    [lambda model: cv(model, SAMPLE, k=5, reps=2, seed=1), lambda model: bootstrap(model, SAMPLE, times=20, seed=1)],
)
def test_at_a_threshold_of_one_half_it_is_accuracy_less_that_of_treating_nobody(scheme):
    result = scheme(glm("sick ~ u", binomial))
    row = decision_curve(result, thresholds=[0.5]).iloc[0]
    assert row.net_benefit == pytest.approx(
        summary(result, metrics="accuracy").estimate[0] - 1 + SAMPLE.sick.mean(), abs=0.02
    )
    assert row.conf_low < row.net_benefit < row.conf_high
    assert row.treat_all == pytest.approx(2 * SAMPLE.sick.mean() - 1)


def test_censoring_is_allowed_for_among_the_treated():
    patients = dataset("patients").assign(years=lambda data: data.years.round(1) + 0.1)
    result = external(coxph("Surv(years, died) ~ age + stage", patients[:300], horizon=5), patients[300:])
    table = predictions(result)
    for row in decision_curve(result, thresholds=[0.3, 0.1, 0.5]).itertuples():
        treated, odds = table[table.predicted >= row.threshold], row.threshold / (1 - row.threshold)
        curve = SurvfuncRight(treated.time, treated.actual)
        last = np.flatnonzero(curve.surv_times <= 5)[-1]
        share, gain = len(treated) / 300, 1 - curve.surv_prob[last] * (1 + odds)
        variance = (share * (1 + odds) * curve.surv_prob_se[last]) ** 2 + gain**2 * share * (1 - share) / 300
        same([row.net_benefit, row.std_error], [share * gain, np.sqrt(variance * 300 / 299)], 1e-8)


@pytest.mark.parametrize("verb", [decision_curve, calibration, partial(calibration, smooth=True)])
def test_a_subgroup_has_the_figures_of_its_own_rows(verb):
    frame = FRAME.assign(side=np.where(SAMPLE.index % 2, "odd", "even"))
    table = verb(frame, by="side")
    assert table.subgroup.unique().tolist() == ["even", "odd"]
    own = table[table.subgroup == "odd"].drop(columns="subgroup").reset_index(drop=True)
    pd.testing.assert_frame_equal(own, pd.DataFrame(verb(frame[frame.side == "odd"])))


@pytest.mark.parametrize("plot", [plot_decision_curve, plot_calibration])
def test_each_subgroup_is_drawn(plot):
    patients = dataset("patients")
    result = bootstrap(glm("died ~ age", binomial), patients, times=3, seed=1)
    labels = [label.removesuffix(", corrected") for label in plot(result, by="sex").get_legend_handles_labels()[1]]
    assert {"sex = female", "sex = male"} <= set(labels)
    with pytest.raises(RvalidError, match="20 curves"):
        plot(patients.assign(actual=patients.died, predicted=patients.age / 100, k=patients.index % 20), by="k")
