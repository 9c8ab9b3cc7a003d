"""Saved predictions, and predictions made elsewhere."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest

from rvalid import *
from tests.reference import SAMPLE, same

TWO = {"u": glm("sick ~ u", binomial), "uv": glm("sick ~ u + v", binomial)}
TRIALS = {
    "u": glm("cbind(wins, trials - wins) ~ u", binomial),
    "v": glm("I(wins / trials) ~ u + v", binomial, weights="trials"),
}
RUNS = {
    "repeats": lambda: cv(TWO, SAMPLE, k=4, reps=2, seed=1),
    "groups": lambda: cv(TWO, SAMPLE.set_axis([f"r{i}" for i in range(70)]), k=3, groups="trials", seed=1),
    "holdout": lambda: holdout(TWO, SAMPLE, seed=1),
    "bootstrap": lambda: bootstrap(TWO, SAMPLE, 9, seed=1),
    "time": lambda: cv(TWO, SAMPLE, k=2, time="day"),
    "trials": lambda: cv(TRIALS, SAMPLE, k=4, reps=2, seed=1),
    "oob": lambda: oob({n: random_forest("sick ~ u + v", ntree=n) for n in (25, 30)}, SAMPLE, seed=1),
}
VERBS = [
    predictions,
    residuals,
    summary,
    confusion,
    roc,
    auc,
    pr_curve,
    calibration,
    decision_curve,
    best_threshold,
    compare,
]


@pytest.mark.filterwarnings("ignore:.*of the log loss")
@pytest.mark.parametrize("run", RUNS)
def test_every_verb_reads_saved_predictions_back(run):
    result = RUNS[run]()
    saved = pd.read_csv(io.StringIO(predictions(result).to_csv(index=False)))
    lost = ["apparent", "fold_mean", "fold_sd"] if run == "oob" else ["apparent"]
    corrected = [summary, auc, compare, confusion, decision_curve] if run == "bootstrap" else []
    for verb in (each for each in VERBS if each not in corrected):
        options = {"interval": "naive"} if verb in (summary, auc, compare) else {}  # A table cannot refit.
        got, wanted = (verb(x, **options).drop(columns=lost, errors="ignore") for x in (saved, result))
        assert type(wanted) is pd.DataFrame
        assert wanted.columns[0] == "model"
        pd.testing.assert_frame_equal(got, wanted, check_dtype=False, rtol=1e-12, obj=verb.__name__)


def test_filtered_predictions_answer_for_their_part():
    result = cv(TWO["u"], SAMPLE, k=3, seed=1)
    same(summary(predictions(result).query("fold == 2")).estimate, result.iloc[1, 5:])


def test_trials_count_as_the_cases_they_stand_for():
    found = predictions(cv(TRIALS["u"], SAMPLE, seed=1))
    long = found.loc[found.index.repeat(SAMPLE.trials), ["predicted", "fold"]]
    long["actual"] = (long.groupby(level=0).cumcount() < SAMPLE.wins[long.index]).to_numpy(int)
    for verb in (summary, roc, confusion, calibration):
        got, wanted = (
            verb(x).select_dtypes("number").drop(columns=["fold_mean", "fold_sd"], errors="ignore")
            for x in (found, long)
        )
        same(got, wanted)


def test_the_row_is_the_index_label_or_the_position_where_labels_repeat():
    model = lm("y ~ u")
    assert predictions(cv(model, SAMPLE.set_axis(range(170, 100, -1)))).row.tolist() == list(range(170, 100, -1))
    assert predictions(cv(model, SAMPLE.set_axis([0] * 70))).row.tolist() == list(range(70))
    assert predictions(cv(model, SAMPLE.set_index(["site", SAMPLE.index]))).row[1] == (SAMPLE.site[1], 1)


@pytest.mark.parametrize(
    ("actual", "event"),
    [
        (SAMPLE.answer, None), (SAMPLE.sick == 1, None), (SAMPLE.sick.tolist(), None), (SAMPLE.sick + 1, 2),
        (1 - SAMPLE.sick, 0), (pl.Series(SAMPLE.answer.tolist()), "Yes"), (SAMPLE[["sick"]], None),
    ],
    ids=range(7),
)  # fmt: skip
def test_classes_in_any_form(actual, event):
    assert auc(actual, SAMPLE.u, event=event).equals(auc({"actual": SAMPLE.sick, "predicted": SAMPLE.u}))


def test_predicted_classes_are_counted():
    assert confusion(["a", "b", "b"], ["b", "b", "a"]).n.tolist() == [1, 1, 0, 1]


def test_zeros_and_ones_are_binary_unless_the_metrics_are_numeric():
    frame = {"actual": [0, 1, 1, 0], "predicted": [0.2, 0.9, 0.4, 0.5]}
    assert summary(frame).metric[0] == "accuracy"
    same(summary(frame, metrics="mae").estimate, [0.35])


@pytest.mark.parametrize("others", [{"age": 1}, {"prob_glm": 0.5}, {"time": pd.Timestamp("2020"), "horizon": 1}])
def test_a_column_of_the_users_own_is_not_taken_for_weights(others):
    frame = pd.DataFrame({"actual": SAMPLE.sick, "predicted": SAMPLE.u, "weight": SAMPLE.trials, **others})
    with pytest.raises(RvalidError, match="counts='weight'"):
        auc(frame)
    assert auc(predictions(frame, actual="actual")).equals(auc(SAMPLE.sick, SAMPLE.u))


def test_numbered_models_probabilities_are_not_taken_for_classes():
    frame = {"actual": [0, 1, 1], "predicted": [0, 1, 0], "prob_1": [0.2] * 3, "prob_2": [0.4] * 3, "prob_3": [0.9] * 3}
    assert confusion(frame).n.tolist() == [1, 0, 1, 1]


def test_missing_values_are_dropped_with_a_warning():
    with pytest.warns(RvalidWarning, match="Dropped 3 rows"):
        assert auc(SAMPLE.sick, SAMPLE.holes).equals(auc(SAMPLE.dropna().sick, SAMPLE.holes.dropna()))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((SAMPLE.y, SAMPLE.u), "needs a binary response"),
        ((SAMPLE.site, SAMPLE.u), "ore than two classes|needs probabilities"),
        ((SAMPLE.sick + 1, SAMPLE.u), "event=2"),
        ((SAMPLE.sick, SAMPLE.u[:5]), "must pair up"),
        ((SAMPLE.sick, SAMPLE.u.sort_values()), "different order"),
        ((SAMPLE.sick, np.ones((70, 2))), "sum to 1"),
        ((SAMPLE.sick, SAMPLE.site), "must be numbers"),
        ((SAMPLE.sick,), "or two vectors"),
        ((SAMPLE,), "no column 'actual'"),
        (([0, 0], [1, 2]), "needs both classes"),
        ((cv(TWO, SAMPLE, seed=1), 0.3), "Pass options by name"),
    ],
    ids=range(11),
)
def test_refusals(arguments, message):
    with pytest.raises(RvalidError, match=message):
        roc(*arguments)


@pytest.mark.parametrize("verb", [calibration, decision_curve, summary])
def test_scores_are_refused_where_probabilities_are_needed(verb):
    with pytest.raises(RvalidError, match="needs probabilities"):
        verb({"actual": SAMPLE.sick, "predicted": SAMPLE.u})


def test_numbers_known_to_mislead_come_with_a_warning():
    with pytest.warns(RvalidWarning, match="Average precision pooled over leave-one-out"):
        summary(loocv(TWO["u"], SAMPLE), metrics="average_precision")
    with pytest.raises(RvalidError, match=r"not probabilities.* Pass threshold="):
        confusion(SAMPLE.sick, SAMPLE.u)


def test_saved_predictions_keep_their_deviance_or_refuse():
    result = cv(glm("I(visits + 1) ~ u", Gamma("log")), SAMPLE, seed=1)
    assert residuals(predictions(result), "deviance").equals(residuals(result, "deviance"))
    same(
        summary(predictions(result), metrics="deviance").estimate,
        [(residuals(result, "deviance").residual ** 2).mean()],
    )
    with pytest.raises(RvalidError, match="needs the model's family"):
        residuals({"actual": SAMPLE.visits, "predicted": SAMPLE.visits + 1}, "deviance")


def test_runs_stacked_under_one_name_are_not_blended():
    runs = [predictions(cv(glm("sick ~ u", binomial(link)), SAMPLE, seed=1)) for link in ("logit", "cloglog")]
    with pytest.raises(RvalidError, match="predicts a row twice"):
        auc(pd.concat(runs))


def test_leaving_out_groups_of_one_class_warns_as_leaving_out_rows_does():
    with pytest.warns(RvalidWarning, match="biased downwards"):
        roc(loocv(TWO["u"], SAMPLE, groups=SAMPLE.sick * 10 + SAMPLE.m))


def test_swapped_columns_are_named_as_the_cause():
    with pytest.raises(RvalidError, match="Swap their names"):
        auc({"actual": SAMPLE.u, "predicted": SAMPLE.sick})


def test_a_fit_is_not_scored_on_its_rows_of_zero_weight():
    data = SAMPLE.assign(w=[0] * 3 + [1] * 67, y=SAMPLE.y.mask(SAMPLE.index < 3, 999))
    found = summary(lm("y ~ u", data, weights="w"), metrics="mse")
    same(found[["estimate", "n"]], summary(lm("y ~ u", SAMPLE[3:]), metrics="mse")[["estimate", "n"]])
