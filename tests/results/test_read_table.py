import io

import pandas as pd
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
        refits = verb in (summary, auc, compare, decision_curve)  # A table cannot.
        options = {"interval": "naive"} if refits else {}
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


def test_zeros_and_ones_are_binary_unless_the_metrics_are_numeric():
    frame = {"actual": [0, 1, 1, 0], "predicted": [0.2, 0.9, 0.4, 0.5]}
    assert summary(frame).metric[0] == "accuracy"
    same(summary(frame, metrics="mae").estimate, [0.35])


def test_numbered_models_probabilities_are_not_taken_for_classes():
    frame = {"actual": [0, 1, 1], "predicted": [0, 1, 0], "prob_1": [0.2] * 3, "prob_2": [0.4] * 3, "prob_3": [0.9] * 3}
    assert confusion(frame).n.tolist() == [1, 0, 1, 1]


def test_missing_values_are_dropped_with_a_warning():
    with pytest.warns(RvalidWarning, match="Dropped 3 rows"):
        assert auc(SAMPLE.sick, SAMPLE.holes).equals(auc(SAMPLE.dropna().sick, SAMPLE.holes.dropna()))


def test_runs_stacked_under_one_name_are_not_blended():
    runs = [predictions(cv(glm("sick ~ u", binomial(link)), SAMPLE, seed=1)) for link in ("logit", "cloglog")]
    with pytest.raises(RvalidError, match="predicts a row twice"):
        auc(pd.concat(runs))


def test_swapped_columns_are_named_as_the_cause():
    with pytest.raises(RvalidError, match="Swap their names"):
        auc({"actual": SAMPLE.u, "predicted": SAMPLE.sick})
