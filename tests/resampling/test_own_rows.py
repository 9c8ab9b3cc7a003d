import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, ShuffleSplit, TimeSeriesSplit

from rvalid import *
from tests.reference import AUTO, same

pytestmark = pytest.mark.filterwarnings("ignore:Dropped", "ignore:.*also trains on")

CARS = AUTO.assign(weight=AUTO.weight.mask((AUTO.index % 3 == 0) | (AUTO.year == 74)), tag=np.sqrt(AUTO.index))
GAPPY = set(CARS.index[CARS.weight.isna()])
LINE = lm("mpg ~ weight + year")
PAIR = {"imputed": impute(LINE), "complete": LINE}


def test_both_are_scored_on_the_complete_rows_and_each_trains_on_its_own():
    folds = CARS.index % 4
    with pytest.warns(RvalidWarning, match=f"'imputed' also trains on {len(GAPPY)} rows"):
        result = cv(PAIR, CARS, folds=folds)
    for name, model in PAIR.items():
        alone = cv(model, CARS, folds=folds)
        wanted = predictions(alone).query("row not in @GAPPY")
        same(predictions(result).query("model == @name")[["row", "predicted"]], wanted[["row", "predicted"]])
        assert result.query("model == @name").n_train.tolist() == alone.n_train.tolist()
        same(coef(final_fit(result, name)), coef(model.fit(CARS)).to_numpy())
    assert len(compare(result)) == 2


def folds_seen(scheme):
    """The labels of each fold's training and test rows, for a model that imputes."""
    seen = []

    class Spy(LinearRegression):
        def fit(self, x, y):
            self.rows_ = np.rint(x.tag**2).astype(int).to_numpy()
            return super().fit(x, y)

        def predict(self, x):
            seen.append((CARS.loc[self.rows_], CARS.loc[np.rint(x.tag**2).astype(int)]))
            return super().predict(x)

    result = scheme([impute(learner("mpg ~ weight + tag", Spy())), LINE])
    assert len(seen) >= len(result) // 2
    return seen, result


@pytest.mark.parametrize(
    "scheme",
    [
        lambda models: cv(models, CARS, k=3, seed=1, groups="year"),
        lambda models: cv(models, CARS, folds="year"),
        lambda models: holdout(models, CARS, seed=1, groups="year"),
    ],
)
def test_no_row_of_a_tested_group_trains(scheme):
    for train, test in folds_seen(scheme)[0]:
        assert not set(train.year) & set(test.year)
        assert len(train) == CARS.year.isin(train.year).sum()


@pytest.mark.parametrize(
    ("scheme", "time"),
    [
        (lambda models: cv(models, CARS, k=3, time="year"), "year"),
        (lambda models: holdout(models, CARS, time="year"), "year"),
        (lambda models: rolling_origin(models, CARS, time="year", initial=3), "year"),
        (lambda models: rolling_origin(models, CARS, initial=235), "tag"),
        (lambda models: cv(models, CARS, folds=TimeSeriesSplit(3)), "tag"),
    ],
)
def test_no_later_row_trains_and_every_earlier_one_does(scheme, time):
    for train, test in folds_seen(scheme)[0]:
        assert train[time].max() < test[time].min()
        assert len(train) == (CARS[time] <= train[time].max()).sum()


def test_a_holdout_and_a_resample_take_their_share_of_the_incomplete_rows():
    ((train, _),), result = folds_seen(lambda models: holdout(models, CARS, 0.5, seed=1))
    assert len(GAPPY & set(train.index)) / len(GAPPY) == pytest.approx(0.5, abs=0.1)
    assert sorted(final_fit(result, result.model[0]).frame.index) == sorted(train.index)
    seen, result = folds_seen(lambda models: bootstrap(models, CARS, 10, seed=1))
    draws = np.array([np.bincount(train.index, minlength=len(CARS))[list(GAPPY)] for train, _ in seen[:10]])
    same([draws.mean(), draws.var(), np.mean(draws == 0)], [1, 1, np.exp(-1)], 0.15)
    assert (optimism(result, metrics="mse").optimism != 0).all()


def test_a_splitter_is_followed_exactly_or_refused():
    result = cv(PAIR, CARS, folds=KFold(4))
    assert result.query("model == 'imputed'").n_train.tolist() == [294] * 4
    with pytest.raises(RvalidError, match="give every model impute"):
        cv(PAIR, CARS, folds=ShuffleSplit(30, random_state=1))


def test_an_incomplete_row_may_not_share_a_group_with_a_separate_test_set():
    train, test = CARS[CARS.year < 77], pd.concat([CARS[CARS.year > 76], AUTO[AUTO.year == 74].assign(mpg=20.5)])
    with pytest.raises(RvalidError, match="'74' in both data and test"):
        holdout(PAIR, train, test=test, groups="year")
    assert holdout(PAIR, train, test=test).n_train.tolist() == [len(train), train.weight.count()]


def test_forests_with_different_rows_have_no_common_out_of_bag_rows():
    forest = random_forest("mpg ~ weight + year", ntree=3)
    with pytest.raises(RvalidError, match="give every model impute"):
        oob({"imputed": impute(forest), "complete": forest}, CARS)


@pytest.mark.parametrize(
    "model", [glm("I(origin == 1) ~ weight", binomial), coxph("Surv(mpg, cylinders > 4) ~ weight + factor(origin)")]
)
def test_the_verbs_that_refit_use_the_models_own_rows(model, tmp_path, monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
    result = cv({"imputed": impute(model), "complete": model}, CARS, k=3, seed=1)
    assert importance(result, times=1).model.nunique() == coef(result).model.nunique() == 2
    assert "incomplete rows, which were not scored" in report(result, tmp_path / "a.html").read_text(encoding="utf-8")
