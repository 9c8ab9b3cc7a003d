"""Actual values and predictions, side by side, in the forms that pROC and caret take."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import confusion_matrix

from rvalid import *
from tests.reference import SAMPLE

TRUTH = np.array([1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0])
CALLED = np.array([1, 1, 1, 1, 0, 1, 1, 0, 0, 0, 0])
ANSWER = SAMPLE.answer.str.capitalize()
RISK = 1 / (1 + np.exp(-SAMPLE.u))


@pytest.mark.parametrize("event", [0, 1])
@pytest.mark.parametrize("classes", [(0, 1), (1, 2), (-1, 1), (2, 1), (False, True), ("no", "yes"), (0.0, 2.5)])
@pytest.mark.parametrize("form", [list, pd.Series, pd.Categorical])
def test_classes_in_any_coding_are_counted_as_scikit_learn_counts_them(classes, event, form):
    actual, called = (form([classes[code] for code in codes]) for codes in (TRUTH, CALLED))
    tn, fp, fn, tp = confusion_matrix(event == TRUTH, event == CALLED).ravel()
    assert confusion(actual, called, event=classes[event]).n.tolist() == [tp, fp, tn, fn]
    frame = {"actual": list(actual), "predicted": called}
    assert summary(frame, metrics="accuracy", event=classes[event]).estimate.item() == pytest.approx(8 / 11)


def test_truth_values_name_zero_and_one_or_else_flag_the_event():
    assert confusion(TRUTH, CALLED == 1, event=0).n.tolist() == [4, 1, 4, 2]
    assert confusion(np.where(TRUTH, "yes", "no"), CALLED == 1).n.tolist() == [4, 2, 4, 1]


def test_a_class_that_is_only_predicted_is_counted():
    assert confusion(["no", "no", "no"], ["no", "yes", "no"]).n.tolist() == [0, 1, 2, 0]


def test_an_ordered_factor_is_a_score():
    grade = pd.qcut(SAMPLE.u, 4, ["poor", "fair", "good", "excellent"])
    assert auc(ANSWER, grade).equals(auc(ANSWER, grade.cat.codes))


@pytest.mark.parametrize("event", ["Yes", "No"])
@pytest.mark.parametrize(
    "table",
    [
        np.column_stack([1 - RISK, RISK]),
        pd.DataFrame(np.column_stack([1 - RISK, RISK])),
        pd.DataFrame({"Yes": RISK, "No": 1 - RISK}),
        pd.DataFrame({".pred_No": 1 - RISK, ".pred_Yes": RISK}),
    ],
    ids=range(4),
)
def test_a_column_of_probabilities_for_each_class(table, event):
    own = RISK if event == "Yes" else 1 - RISK
    assert calibration(ANSWER, table, event=event).equals(calibration(ANSWER, own, event=event))


@pytest.mark.parametrize("verb", [auc, roc, confusion, calibration])
@pytest.mark.parametrize("actual", [SAMPLE.sick, ANSWER, SAMPLE.sick == 1], ids=range(3))
@pytest.mark.parametrize("scores", [RISK, SAMPLE.index, np.column_stack([1 - RISK, RISK])], ids=range(3))
def test_swapped_vectors_are_named_as_such(verb, actual, scores):
    with pytest.raises(RvalidError, match="wrong order"):
        verb(scores, actual)


@pytest.mark.parametrize(
    ("actual", "table", "message"),
    [
        (ANSWER, pd.DataFrame({"a": RISK, "b": 1 - RISK}), "no column for 'No' and 'Yes'"),
        (ANSWER, np.full((70, 4), 0.25), "4 columns, but actual has 2"),
        (SAMPLE.answer, np.full((70, 2), 0.5), "order of the columns is unclear"),
        (pd.Categorical(ANSWER, ["Yes", "No"]), np.full((70, 2), 0.5), "order of the columns is unclear"),
    ],
    ids=range(4),
)
def test_columns_that_cannot_be_matched_to_classes(actual, table, message):
    with pytest.raises(RvalidError, match=message):
        auc(actual, table)


def test_a_column_passed_as_the_event_is_refused():
    with pytest.raises(RvalidError, match="event must be one class"):
        auc(SAMPLE.sick, RISK, event=SAMPLE.sick)
    with pytest.raises(RvalidError, match="event must be one class"):
        glm("sick ~ u", binomial, SAMPLE, event=SAMPLE.sick)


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
