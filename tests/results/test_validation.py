import copy
import pickle

import pandas as pd
import pytest

from rvalid import *
from tests.reference import SAMPLE, STORM, STORMS


@pytest.fixture
def result():
    return cv(STORM, STORMS, k=4, seed=1)


@pytest.mark.parametrize(
    "operation",
    [
        lambda r: r.head(2), lambda r: r[r.fold > 0], lambda r: r.copy(), copy.deepcopy, lambda r: r.round(2),
        lambda r: r.assign(a=1), lambda r: r.sort_values("auc"), lambda r: pd.concat([r, r]), lambda r: r.iloc[:2],
        lambda r: r.merge(r, on=["fold", "n_test"]), lambda r: r.query("fold < 3"), lambda r: r[:],
        lambda r: r.loc[:, :],
    ],
)  # fmt: skip
def test_a_pandas_operation_gives_a_plain_table_that_the_verbs_refuse(result, operation):
    table = operation(result)
    assert type(table) is pd.DataFrame
    with pytest.raises(RvalidError, match=r"predictions\(result\)"):
        roc(table)


@pytest.mark.filterwarnings("ignore:The inplace keyword")
def test_rows_dropped_in_place_no_longer_answer_for_the_run(result):
    result.drop(index=0, inplace=True)
    with pytest.raises(RvalidError, match=r"predictions\(result\)"):
        summary(result)


def test_writing_to_tables_does_not_reach_the_record(result):
    before, found = summary(result), predictions(result)
    result.loc[:, ["fold", "n_test", "auc"]] = 0
    found.loc[:, ["actual", "predicted", "fold"]] = 0
    assert summary(result).equals(before)


def test_pipe_keeps_the_record(result):
    assert result.pipe(roc).equals(result.pipe((roc, "x")))


def test_it_pickles_with_its_record_even_with_a_lambda():
    model = lm("y ~ f(u) + site", env={"f": lambda x: x**2})
    result = cv(model, SAMPLE, seed=1, metrics={"most": lambda actual, predicted: predicted.max()})
    restored = pickle.loads(pickle.dumps(result))
    assert restored.seed == 1
    assert summary(restored).equals(summary(result))


def test_printing_tells_the_scheme_the_event_and_the_path():
    data = SAMPLE.assign(answer=SAMPLE.answer.replace("Yes", "yes <b>"))
    result = cv(glm("answer ~ u", binomial), data, k=4, seed=1, strata="answer")
    assert repr(result).splitlines()[:2] == [
        "4-fold cross-validation: 70 rows, strata 'answer', seed 1",
        "Event: answer = 'yes <b>', at a threshold of 0.5",
    ]
    assert "yes &lt;b&gt;" in result._repr_html_()
    assert "<table" in result._repr_html_()
    assert "the model has no columns" in cv(lm("y ~ 0"), SAMPLE).why_refitted
