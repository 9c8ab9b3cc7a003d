import pytest

from rvalid import *
from tests.reference import SAMPLE, STORM, STORMS, same

TRAIN, TEST = SAMPLE.iloc[:50], SAMPLE.iloc[50:]


@pytest.mark.parametrize(
    "model",
    [
        lm("log(y) ~ poly(u, 2) + dose + offset(v)", weights="wt"),
        glm("answer ~ scale(u)", binomial, event="no"),
        glm("cbind(wins, trials - wins) ~ u", binomial),
        glm("I(wins / trials) ~ u", binomial, weights="trials"),
        glm("I(y > median(y)) ~ u", binomial),
    ],
    ids=repr,
)
def test_a_separate_test_set_is_predicted_by_the_fit_to_all_of_data(model):
    result = holdout(model, TRAIN, test=TEST.astype({"dose": str}))
    assert (result.n_train.item(), result.n_test.item()) == (50, 20)
    assert predictions(result).row.tolist() == TEST.index.tolist()
    same(predictions(result).predicted, predict(model.fit(TRAIN), TEST, "response"), 1e-7)
    same(coef(final_fit(result)), coef(model.fit(TRAIN)))


def test_test_rows_are_coded_as_the_training_rows_were():
    found = predictions(holdout(glm("answer ~ u", binomial), TRAIN, test=TEST.query("answer == 'Yes'")))
    assert set(found.actual) == {1}
    found = predictions(holdout(glm("I(y > median(y)) ~ u", binomial), TRAIN, test=TEST))
    assert found.actual.tolist() == (TEST.y > TRAIN.y.median()).tolist()


def test_incomplete_test_rows_are_dropped_and_counted():
    with pytest.warns(RvalidWarning, match="Dropped 2 of 20 rows of test"):
        result = holdout(lm("y ~ holes"), TEST, test=SAMPLE.head(20))
    assert result.n_test.item() == 18


def test_the_final_fit_never_sees_the_test_rows():
    train, test = initial_split(STORMS, seed=3)
    result = holdout(STORM, STORMS, seed=3)
    same(coef(final_fit(result)), coef(STORM.fit(train)))
    assert set(predictions(cv(final_fit(result))).row) == set(train.index)
    forest = holdout(random_forest("temp ~ enso", ntree=3), STORMS, seed=3)
    assert predict(final_fit(forest), test).tolist() == predictions(forest).predicted.tolist()


def test_the_final_fit_of_several_models_needs_a_name():
    result = cv({"a": lm("y ~ u"), "b": lm("y ~ v")}, SAMPLE)
    assert coef(final_fit(result, "b")).equals(coef(lm("y ~ v", SAMPLE)))
    with pytest.raises(RvalidError, match="Pass model= as 'a' or 'b'"):
        final_fit(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prop": 0.5}, "cannot be combined"),
        ({"groups": "site"}, "in both data and test"),
        ({"time": "day"}, "later than every training row"),
        ({"test": TEST.drop(columns="y")}, "no column 'y'"),
        ({"test": TEST.assign(site="west")}, "level 'west'"),
        ({"groups": "m", "test": TEST.astype({"m": str})}, "in both data and test"),
        ({"time": "day", "test": TEST.assign(day=TEST.day.dt.date)}, "later than every training row"),
    ],
    ids=range(7),
)
def test_refusals(options, message):
    with pytest.raises(RvalidError, match=message):
        holdout(lm("y ~ u + site"), TRAIN, **{"test": TEST} | options)
