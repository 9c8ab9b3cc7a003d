import io

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as peer
from sklearn.linear_model import RidgeClassifier

from rvalid import *
from tests.reference import SAMPLE, metric, same

RESULT = cv(multinom("site ~ u + v"), SAMPLE, k=3, seed=1)
TABLE = predictions(RESULT)
SITES = list(TABLE.actual.cat.categories)
CHANCES = TABLE.filter(like="prob_")
ANSWERS = ["metric", "estimate", "conf_low", "conf_high"]


def through_csv(table):
    return pd.read_csv(io.StringIO(table.to_csv(index=False)))


def test_the_table_has_labels_and_then_a_probability_for_each_class():
    assert list(TABLE.columns[4:9]) == ["actual", "predicted", "prob_east", "prob_north", "prob_South"]
    assert TABLE.actual.tolist() == SAMPLE.site.tolist()
    assert TABLE.predicted.tolist() == CHANCES.idxmax(axis=1).str.removeprefix("prob_").tolist()
    assert summary(RESULT).metric.tolist() == ["accuracy", "kappa", "auc", "brier", "log_loss"]


def test_the_confusion_table_runs_by_predicted_and_then_actual_class():
    table = confusion(RESULT)
    assert table.actual.tolist() == SITES * len(SITES)
    assert table.n.tolist() == peer.confusion_matrix(TABLE.actual, TABLE.predicted, labels=SITES).T.ravel().tolist()


@pytest.mark.parametrize("verb", [roc, pr_curve, calibration, best_threshold, decision_curve])
def test_curves_set_each_class_against_the_rest(verb):
    every = verb(RESULT)
    assert every.event.unique().tolist() == SITES
    for site in SITES:
        wanted = verb(TABLE.actual == site, TABLE[f"prob_{site}"]).filter(regex="^(?!model|cv_|std_error|conf_)")
        for found in (every[every.event == site], verb(RESULT, event=site), verb(TABLE, event=site)):
            same(found[wanted.columns], wanted)


@pytest.mark.parametrize("source", [RESULT, TABLE])
def test_an_event_gives_one_classs_own_metrics(source):
    is_north, called = TABLE.actual == "north", TABLE.predicted == "north"
    same(metric(source, "recall", event="north").estimate, peer.recall_score(is_north, called))
    alone = {"actual": is_north, "predicted": TABLE.prob_north, "fold": TABLE.fold}
    same(auc(source, event="north", interval="naive").std_error, auc(alone).std_error)
    assert confusion(source, event="north").n.tolist() == confusion(is_north, called).n.tolist()
    cut = confusion(is_north, TABLE.prob_north, threshold=0.3)
    assert confusion(source, event="north", threshold=0.3).n.tolist() == cut.n.tolist()
    assert "specificity" in summary(source, event="north").metric.tolist()


def test_an_events_apparent_value_and_comparison_are_its_own():
    inside = fitted(final_fit(RESULT))["north"]
    same(metric(RESULT, "auc", event="north").apparent, peer.roc_auc_score(SAMPLE.site == "north", inside))
    both = cv([multinom("site ~ u + v"), multinom("site ~ u")], SAMPLE, k=3, seed=1)
    losses = ((TABLE.actual == "north") - TABLE.prob_north) ** 2
    assert np.isclose(compare(both, metric="brier", event="north").estimate, losses.mean()).any()


@pytest.mark.parametrize(
    ("labels", "model"),
    [
        (["None", 'é, "ü"', "NA"], polr("dose ~ u")),
        (["1.1", "1.10", "01"], polr("dose ~ u")),
        ([0.5, 1.0, 1.5], polr("dose ~ u")),
        ([30, 2, 10], learner("dose ~ u", RidgeClassifier())),
    ],
)
def test_a_saved_table_keeps_its_classes_and_their_order(labels, model):
    result = cv(model, SAMPLE.assign(dose=SAMPLE.dose.cat.rename_categories(labels)), k=3, seed=1)
    saved = through_csv(predictions(result))
    pd.testing.assert_frame_equal(summary(saved)[ANSWERS], summary(result, interval="naive")[ANSWERS])
    assert confusion(saved).actual.tolist() == labels * 3
    assert confusion(saved[saved.actual == saved.actual.dropna().iloc[0]]).actual.tolist() == labels * 3


def test_predictions_from_elsewhere():
    plain = through_csv(TABLE[["actual", "predicted", *CHANCES]])
    wanted = summary(TABLE.drop(columns="fold"))[ANSWERS]
    for table in (plain, plain.drop(columns="predicted"), plain.iloc[:, ::-1]):
        pd.testing.assert_frame_equal(summary(table)[ANSWERS], wanted)
    pd.testing.assert_frame_equal(summary(plain[["actual", "predicted"]])[ANSWERS], wanted[:2])
    same(auc(TABLE.actual, CHANCES).estimate, wanted.estimate[[2]])
    same(summary(plain.round(2)).estimate, wanted.estimate, 0.02)


def test_numbers_are_classes_only_when_a_verb_needs_them():
    grades = {"actual": [1, 2, 10, 10, 2], "predicted": [1, 10, 10, 3, 2]}
    assert "rmse" in summary(grades).metric.tolist()
    assert confusion(grades).actual.tolist() == [1, 2, 3, 10] * 4
    same(metric(grades, "weighted_kappa").estimate, peer.cohen_kappa_score(*grades.values(), weights="quadratic"))


def test_columns_of_other_models_probabilities_are_not_classes():
    table = {"actual": [0, 1, 1], "predicted": [0.2, 0.6, 0.4], "prob_a": 0.1, "prob_b": 0.2, "prob_c": 0.3}
    assert len(confusion(pd.DataFrame(table))) == 4


def test_a_metric_of_ones_own_gets_positions_and_a_matrix():
    def surprise(actual, predicted):
        return -np.log(predicted[np.arange(len(actual)), actual]).mean()

    same(cv(multinom("site ~ u + v"), SAMPLE, k=3, seed=1, metrics=surprise).surprise, RESULT.log_loss)


def test_models_that_order_the_classes_differently_are_compared():
    models = [multinom("site ~ u"), multinom("relevel(factor(site), 'South') ~ u")]
    result = cv(models, SAMPLE, k=3, seed=1)
    same(*summary(result, metrics="log_loss").estimate)
    assert compare(result).difference.abs().max() < 1e-6


def test_predictions_can_be_laid_out_in_another_order_of_the_classes():
    mine, other = (multinom(f"{y} ~ u", SAMPLE) for y in ("site", "relevel(factor(site), 'South')"))
    moved = mine.sample.response.as_predictions_of(other.sample.response, mine.in_sample())
    same(moved.values, other.in_sample().values, 1e-6)


def test_classes_that_differ_by_case_are_refused_unless_they_are_meant():
    data = SAMPLE.assign(answer=SAMPLE.answer.mask(SAMPLE.m == 1, "yes"))
    with pytest.raises(RvalidError, match=r"differ only by case.*factor\(answer\)"):
        multinom("answer ~ u", data)
    assert set(predict(multinom("factor(answer) ~ u", data), type="probs")) == {"no", "Yes", "yes"}


PLAIN = TABLE[["actual", "predicted", *CHANCES]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: confusion(RESULT, threshold=0.3), "threshold= is for two classes"),
        (lambda: cv(multinom("site ~ u"), SAMPLE, threshold=0.3), "threshold= is for two classes"),
        (lambda: roc(RESULT, event="moon"), "not a class of 'site'"),
        (lambda: summary(RESULT, metrics="rps"), "needs ordered classes"),
        (lambda: summary(RESULT, metrics="mse"), "is for numbers"),
        (lambda: summary(RESULT, metrics="calibration_slope"), "Pass event="),
        (lambda: summary(RESULT, event="north", adjust=True), "all the classes together"),
        (lambda: random_forest("site ~ u", SAMPLE, event="north"), r"I\(site == 'north'\)"),
        (lambda: roc(TABLE.actual, TABLE.predicted), "classes alone"),
        (lambda: summary(PLAIN[["actual", "predicted"]], metrics="auc"), "classes alone"),
        (lambda: summary(PLAIN.drop(columns="prob_north")), "prob_north"),
        (lambda: summary(PLAIN.assign(prob_north=0.9)), "sum to 1"),
        (lambda: confusion(TABLE.actual, TABLE.predicted.str.upper()), "no class in common"),
        (lambda: confusion(list("abab"), list("abAb")), "differ only by case"),
        (lambda: residuals(RESULT), "no residuals"),
        (lambda: holdout(multinom("m ~ u"), SAMPLE[SAMPLE.m < 4], test=SAMPLE), "'4', which the training rows lack"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(RvalidError, match=message):
        call()
