"""A saved table gives the answers of its result."""

import io

import pandas as pd
import pytest
from sklearn.svm import SVC

from rvalid import *
from tests.reference import SAMPLE, same

SICK = glm("sick ~ u", binomial)


def through_csv(table):
    return pd.read_csv(io.StringIO(table.to_csv(index=False)))


def through_parquet(table):
    return pd.read_parquet(io.BytesIO(table.to_parquet()))


def naive_summary(x, **options):
    """A table cannot refit, so it has only these intervals."""
    return summary(x, interval="naive", **options)


def assert_same_answers(saved, result, verbs=(naive_summary,)):
    for verb in verbs:
        found, wanted = (verb(x).drop(columns="apparent", errors="ignore") for x in (saved, result))
        pd.testing.assert_frame_equal(found, wanted, check_dtype=False, check_categorical=False)


@pytest.mark.parametrize("medium", [through_csv, through_parquet])
@pytest.mark.parametrize(
    ("model", "options"),
    [
        (glm("sick ~ u", binomial, event=0), {}),
        (glm("answer ~ u", binomial, event="no"), {"threshold": 0.3}),
        (glm("I(sick == 1) ~ u", binomial), {}),
        (glm("I(sick + 1) ~ u", binomial, event=1), {}),
        (learner("answer ~ u + v", SVC()), {}),
    ],
    ids=range(5),
)
def test_classes_keep_their_names_and_their_rule(model, options, medium):
    result = cv(model, SAMPLE, k=3, seed=1, **options)
    saved = medium(predictions(result))
    assert_same_answers(saved, result, [naive_summary, confusion, roc])
    same(auc(saved, event=result.event).estimate, auc(result).estimate)


@pytest.mark.parametrize("model", [glm("visits ~ u", poisson), glm("visits ~ u", quasipoisson), lm("sick ~ u + v")])
def test_numbers_keep_their_family(model):
    result = cv(model, SAMPLE, k=3, seed=1)
    assert_same_answers(through_csv(predictions(result)), result)


def test_poisson_residuals_need_nothing_but_the_table():
    result = cv(glm("visits ~ u", poisson), SAMPLE, k=3, seed=1)
    same(residuals(through_csv(predictions(result)), "deviance").residual, residuals(result, "deviance").residual)


@pytest.mark.parametrize(("model", "event"), [(SICK, 0), (glm("sick ~ u", binomial, event=0), 1)])
def test_the_other_event_is_refused_as_it_is_for_the_result(model, event):
    with pytest.raises(RvalidError, match="model's own event"):
        auc(predictions(cv(model, SAMPLE, seed=1)), event=event)


def test_the_code_of_the_event_still_names_it():
    result = cv(glm("answer ~ u", binomial), SAMPLE, seed=1)
    assert auc(predictions(result), event=1).equals(auc(result, interval="naive"))


def test_text_that_looks_like_something_else_stays_text():
    labels = [f"{i // 2}.1" + "0" * (i % 2) for i in range(70)]
    data = SAMPLE.assign(ward=[["1.1", "1.10", "NA", "007", "7"][i % 5] for i in range(70)]).set_axis(labels)
    result = cv(
        {"null": glm("sick ~ 1", binomial), "None": SICK, "2": glm("sick ~ v", binomial)},
        data,
        2,
        groups="ward",
        seed=1,
    )
    saved = through_csv(predictions(result))
    assert_same_answers(
        saved,
        result,
        [predictions, lambda x: auc(x, interval="naive"), lambda x: naive_summary(x, metrics="brier", by="group")],
    )


def test_a_model_renamed_after_saving_keeps_its_new_name():
    saved = through_csv(predictions(cv({"null": SICK}, SAMPLE, seed=1)))
    assert auc(saved.assign(model="empty")).model.tolist() == ["empty"]


@pytest.mark.parametrize("medium", [through_csv, through_parquet])
def test_rows_named_by_a_multiindex(medium):
    result = cv(SICK, SAMPLE.set_index([SAMPLE.index // 7, SAMPLE.index % 7]), k=3, reps=2, seed=1)
    assert_same_answers(medium(predictions(result)), result)


def test_an_ordinary_table_has_only_the_ordinary_columns():
    for model in (SICK, lm("y ~ u")):
        assert list(predictions(cv(model, SAMPLE, seed=1))) == ["model", "rep", "fold", "row", "actual", "predicted"]


def test_runs_with_different_settings_are_not_blended():
    runs = [predictions(cv(SICK, SAMPLE, seed=1, threshold=cut)).assign(rep=i) for i, cut in enumerate([0.3, 0.4])]
    with pytest.raises(RvalidError, match="different events, thresholds or families"):
        confusion(pd.concat(runs))
