"""An estimator's own splits keep the copies of a resampled row together, and get the run's groups."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import GradientBoostingRegressor, StackingClassifier, StackingRegressor, VotingRegressor
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LassoCV, LogisticRegressionCV, Ridge, RidgeCV
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    PredefinedSplit,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsOneClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder

from rvalid import *
from tests.reference import same

ROWS = np.arange(60)
NOISE = pd.DataFrame(np.random.default_rng(1).normal(size=(60, 3)), columns=["x", "z", "y"])
NOISE = NOISE.assign(row=ROWS, half=ROWS + 0.5, site=ROWS % 6, sick=ROWS % 2, grade=ROWS % 3)
SHUFFLED = KFold(3, shuffle=True)
TESTED = []


class Witness(BaseEstimator):
    """Notes, whenever it predicts, how many values of the first column it has trained on."""

    def __init__(self, setting=0):
        self.setting = setting

    def fit(self, X, y, sample_weight=None):
        self.seen_, self.classes_ = set(np.asarray(X)[:, 0]), np.unique(y)
        return self

    def predict(self, X):
        TESTED.append(len(self.seen_ & set(np.asarray(X)[:, 0])))
        return self.classes_[np.arange(len(X)) % 2]


class RegressionWitness(RegressorMixin, Witness):
    pass


class ClassWitness(ClassifierMixin, Witness):
    def predict_proba(self, X):
        return 0.2 + 0.6 * (self.predict(X)[:, None] == self.classes_)


def search(estimator, cv=SHUFFLED):
    return GridSearchCV(estimator, {"setting": [0]}, cv=cv, error_score="raise")


@pytest.fixture(autouse=True)
def _nothing_tested_yet():
    TESTED.clear()


@pytest.mark.parametrize(
    ("response", "estimator"),
    [
        ("y", search(RegressionWitness())),
        ("y", search(RegressionWitness(), 2)),
        ("y", make_pipeline(FunctionTransformer(), search(RegressionWitness()))),
        ("y", TransformedTargetRegressor(VotingRegressor([("a", search(RegressionWitness()))]))),
        ("y", make_pipeline(SequentialFeatureSelector(RegressionWitness(), cv=SHUFFLED), Ridge())),
        ("y", StackingRegressor([("a", search(RegressionWitness()))], cv=SHUFFLED)),
        ("y", GridSearchCV(search(RegressionWitness()), {"refit": [True]}, cv=SHUFFLED)),
        ("y", StackingRegressor([("a", RidgeCV([1])), ("b", RegressionWitness()), ("c", KNeighborsRegressor())], cv=2)),
        ("sick", CalibratedClassifierCV(search(ClassWitness()), cv=SHUFFLED)),
        ("sick", StackingClassifier([("a", ClassWitness())], cv=SHUFFLED)),
        ("sick", TunedThresholdClassifierCV(ClassWitness(), cv=0.4, thresholds=3)),
    ],
)
def test_no_inner_test_set_holds_a_copy_of_a_training_row(response, estimator, monkeypatch):
    model = learner(f"{response} ~ row + half", estimator)
    # A run predicts the training rows too, so only what happens during `fit` is counted.
    during_fit, fit = [], type(estimator).fit

    def watched(self, *arguments, **options):
        start = len(TESTED)
        fitted = fit(self, *arguments, **options)
        during_fit.extend(TESTED[start:])
        return fitted

    monkeypatch.setattr(type(estimator), "fit", watched)
    bootstrap(model, NOISE, 2, seed=1)
    assert set(during_fit) == {0}


def test_copies_stay_together_in_a_search_within_a_search_within_a_resample():
    tuned = tune([learner("y ~ row", search(RegressionWitness()))], k=2, seed=1)
    cv(tuned, NOISE, folds=[(ROWS[:50] // 2, ROWS[50:])], seed=1)
    assert set(TESTED) == {0}


def test_a_search_in_the_bootstrap_does_not_choose_to_memorise_noise():
    chooses = GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [1, 20]}, cv=SHUFFLED)
    own, smooth = (
        bootstrap(learner("y ~ x + z", each), NOISE, 4, seed=1) for each in (chooses, KNeighborsRegressor(20))
    )
    same(own.mse, smooth.mse)


@pytest.mark.parametrize(
    "estimator", [RidgeCV([0.1, 10, 1000]), GradientBoostingRegressor(n_iter_no_change=2, random_state=1)]
)
def test_a_split_that_takes_no_splitter_gets_each_row_once_with_its_copies_as_weight(estimator):
    drawn = np.random.default_rng(2).integers(40, size=40)
    found = predictions(cv(learner("y ~ x + z", estimator), NOISE, folds=[(drawn, ROWS[40:])]))
    rows, copies = np.unique(drawn, return_counts=True)
    estimator.fit(NOISE.loc[rows, ["x", "z"]], NOISE.y[rows], sample_weight=copies)
    same(found.predicted, estimator.predict(NOISE.loc[40:, ["x", "z"]]))


@pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")
@pytest.mark.parametrize(
    ("response", "estimator"), [("y", LassoCV(cv=2)), ("sick", LogisticRegressionCV(Cs=2, cv=2))], ids=str
)
def test_the_estimators_that_search_a_path_take_the_bootstrap(response, estimator):
    assert len(bootstrap(learner(f"{response} ~ x + z", estimator), NOISE, 2, seed=1)) == 2


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("splitter", [GroupKFold(2), LeaveOneGroupOut()])
def test_a_search_in_a_pipeline_gets_the_runs_groups(splitter, routing):
    pipeline = make_pipeline(StandardScaler(), search(RegressionWitness(), splitter))
    with config_context(enable_metadata_routing=routing):
        cv(learner("y ~ site + x", pipeline), NOISE, k=2, groups="site", seed=1)
    assert len(TESTED) > 2
    assert set(TESTED) == {0}


@pytest.mark.parametrize(
    ("response", "estimator", "options", "message"),
    [
        ("y", search(RegressionWitness(), GroupKFold(2)), {}, "GroupKFold, which needs groups"),
        ("y", StackingRegressor([("a", LassoCV(cv=GroupKFold(2)))]), {"groups": "site"}, "enable_metadata_routing"),
        ("y", LassoCV(cv=PredefinedSplit(ROWS % 2)), {}, "lists positions of rows"),
        ("y", make_pipeline(TargetEncoder(), KNeighborsRegressor()), {}, "TargetEncoder would put copies"),
        ("grade", OneVsOneClassifier(search(ClassWitness())), {}, "GridSearchCV would put copies"),
    ],
)
def test_refusals(response, estimator, options, message):
    with pytest.raises(RvalidError, match=message):
        bootstrap(learner(f"{response} ~ x", estimator), NOISE, 2, seed=1, errors="raise", **options)
