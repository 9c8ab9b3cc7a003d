"""An estimator behind a formula gives what it gives in scikit-learn."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingRegressor, StackingClassifier, VotingClassifier
from sklearn.feature_selection import RFE, SelectKBest, mutual_info_regression
from sklearn.linear_model import LassoCV, LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    KFold,
    PredefinedSplit,
    ShuffleSplit,
    cross_val_predict,
)
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeRegressor

from rvalid import *
from tests.reference import SAMPLE, same

DATA = SAMPLE.assign(code=SAMPLE.sick + 1, well=SAMPLE.sick == 0, grade=pd.Categorical(SAMPLE.m))
X = DATA[["u", "v"]]
FOLDS = np.arange(len(DATA)) % 2
SPLIT = PredefinedSplit(FOLDS)


def by_hand(estimator, y, method="predict"):
    """As cross_val_predict, which itself recodes the labels when it is asked for probabilities."""
    parts = [
        pd.DataFrame(
            getattr(clone(estimator).fit(X[i != FOLDS], y[i != FOLDS]), method)(X[i == FOLDS]), y.index[i == FOLDS]
        )
        for i in range(2)
    ]
    return pd.concat(parts).sort_index().squeeze().to_numpy()


def held_out(model, data=DATA, **options):
    return predictions(cv(model, data, folds=FOLDS, **options)).sort_values("row")


@pytest.mark.parametrize(
    ("column", "event", "heavy"),
    [
        ("sick", 0, 1),
        ("sick", 1, 0),
        ("answer", "Yes", "no"),
        ("answer", "no", "no"),
        ("code", 1, 2),
        ("well", False, True),
    ],
)
def test_the_estimator_sees_the_labels_as_given(column, event, heavy):
    estimator = LogisticRegression(class_weight={heavy: 5})
    peer = by_hand(estimator, DATA[column], "predict_proba")
    found = held_out(learner(f"{column} ~ u + v", estimator, event=event))
    same(found.predicted, peer[:, sorted(set(DATA[column])).index(event)])


@pytest.mark.parametrize(
    ("response", "column", "heavy"),
    [("site", "site", "South"), ("dose", "dose", "mid"), ("m", "m", 2), ("factor(m)", "m", 2), ("grade", "m", 2)],
)
def test_probabilities_land_on_their_classes(response, column, heavy):
    estimator = LogisticRegression(class_weight={heavy: 5})
    peer = cross_val_predict(estimator, X, DATA[column], cv=SPLIT)
    found = held_out(learner(f"{response} ~ u + v", estimator))
    assert found.predicted.tolist() == peer.tolist()
    first = clone(estimator).fit(X[FOLDS > 0], DATA[column][FOLDS > 0])
    same(found[[f"prob_{label}" for label in first.classes_]][FOLDS == 0], first.predict_proba(X[FOLDS == 0]))


CLASSIFIERS = {
    "ties": KNeighborsClassifier(2),
    "constant": DummyClassifier(strategy="constant", constant="no"),
    "threshold": FixedThresholdClassifier(LogisticRegression(), threshold=0.8, pos_label="Yes"),
    "scores": make_pipeline(StandardScaler(), SVC(class_weight={"no": 3})),
    "hard votes": VotingClassifier([("a", GaussianNB()), ("b", DecisionTreeClassifier(random_state=1))]),
    "stack": StackingClassifier([("a", GaussianNB())], cv=2),
    "stack of scores": StackingClassifier([("a", GaussianNB())], RidgeClassifier(), cv=2),
    "calibrated": CalibratedClassifierCV(RidgeClassifier(), cv=2),
    "search": GridSearchCV(LogisticRegression(), {"class_weight": [{"no": 2}, {"Yes": 2}]}, cv=2),
    "search of steps": GridSearchCV(Pipeline([("last", GaussianNB())]), {"last": [RidgeClassifier()]}, cv=2),
    "elimination": RFE(LogisticRegression(), n_features_to_select=1),
    "against the rest": OneVsRestClassifier(RidgeClassifier()),
    "pairs": OneVsOneClassifier(GaussianNB()),
}


@pytest.mark.parametrize(
    ("name", "classes", "event"),
    [
        *((name, 2, "Yes") for name in CLASSIFIERS),
        *((name, 2, "no") for name in ("ties", "threshold", "scores")),
        *((name, 3, None) for name in ("ties", "scores", "hard votes", "against the rest")),
    ],
)
def test_the_estimators_own_rule_decides(name, classes, event):
    data = DATA if classes == 2 else DATA.assign(answer=DATA.answer.mask(DATA.m == 1, "maybe"))
    peer = by_hand(CLASSIFIERS[name], data.answer)
    result = cv(learner("answer ~ u + v", CLASSIFIERS[name], event=event), data, folds=FOLDS)
    wanted = pd.crosstab(peer, data.answer).stack()
    for source in (result, predictions(result)):
        table = confusion(source)
        assert table.n.tolist() == [wanted.get(cell, 0) for cell in zip(table.predicted, table.actual, strict=True)]
    fit = final_fit(result)
    assert predict(fit, data, "class").tolist() == fit.estimator.predict(X).tolist()


def test_a_threshold_that_is_given_overrules_the_estimator():
    model = learner("answer ~ u + v", CLASSIFIERS["threshold"])
    plain = cv(learner("answer ~ u + v", LogisticRegression()), DATA, folds=FOLDS)
    assert cv(model, DATA, folds=FOLDS, threshold=0.5).recall.tolist() == plain.recall.tolist()
    assert confusion(cv(model, DATA, folds=FOLDS), threshold=0.5).n.tolist() == confusion(plain).n.tolist()


@pytest.mark.parametrize("event", ["Yes", "no"])
def test_scores_point_to_the_event(event):
    peer = cross_val_predict(SVC(), X, DATA.answer, cv=SPLIT, method="decision_function")
    same(held_out(learner("answer ~ u + v", SVC(), event=event)).predicted, peer if event == "no" else -peer)


@pytest.mark.parametrize(
    ("response", "name"), [("site", "hard votes"), ("site", "pairs"), ("answer", "search of steps")]
)
def test_labels_and_scores_are_not_taken_for_probabilities(response, name):
    result = cv(learner(f"{response} ~ u + v", CLASSIFIERS[name]), DATA, folds=FOLDS)
    assert "brier" not in result
    with pytest.raises(RvalidError, match="needs probabilities"):
        summary(result, metrics="brier")


class Booster(RegressorMixin, BaseEstimator):
    """Refuses the names that LightGBM and XGBoost refuse."""

    def fit(self, X, y):
        if any(re.search(r'[][{}<",:]', name) for name in X.columns) or X.columns.str.replace(" ", "_").has_duplicates:
            raise Exception("Do not support special JSON characters in feature name.")
        self.line_ = LinearRegression().fit(X, y)
        return self

    def predict(self, X):
        return self.line_.predict(X)


@pytest.mark.parametrize(
    "estimator", [Booster(), make_pipeline(StandardScaler().set_output(transform="pandas"), Booster())]
)
def test_term_names_suit_other_libraries(estimator):
    formula = "y ~ poly(u, 2) + site:v + I(v < 0) + I(v > 1) + I(v < 1.5) + I(v > 1.5):u + cut(pop, c(0, 7e4, 1e5))"
    same(predict(learner(formula, estimator, DATA)), predict(learner(formula, LinearRegression(), DATA)))


def test_rs_names_reach_scikit_learn_and_settings_that_pick_columns():
    assert list(learner("y ~ u * v", Ridge(), DATA).estimator.feature_names_in_) == ["u", "v", "u:v"]
    picked = make_pipeline(make_column_transformer(("passthrough", ["u:v"])), StandardScaler(), Ridge(0))
    same(predict(learner("y ~ u * v", picked, DATA)), predict(lm("y ~ u:v", DATA)))


class CodesOnly(ClassifierMixin, BaseEstimator):
    """Refuses the labels that XGBoost refuses."""

    def fit(self, X, y):
        self.classes_ = np.arange(len(set(y)))
        if set(y) != set(self.classes_):
            raise ValueError("Invalid classes inferred from unique values of `y`.")
        self.inner_ = GaussianNB().fit(X, y)
        return self

    def predict(self, X):
        return self.inner_.predict(X)

    def predict_proba(self, X):
        return self.inner_.predict_proba(X)


@pytest.mark.parametrize("response", ["answer", "dose"])
def test_an_estimator_that_takes_only_codes_gets_them(response):
    own, peer = (held_out(learner(f"{response} ~ u + v", each)) for each in (CodesOnly(), GaussianNB()))
    pd.testing.assert_frame_equal(own, peer)


@pytest.mark.parametrize(
    "estimator",
    [
        LassoCV(cv=KFold(2, shuffle=True), alphas=np.geomspace(1e-3, 1, 30)),
        GridSearchCV(Pipeline([("last", Ridge())]), [{"last": [ExtraTreeRegressor()]}], cv=2),
        GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [1, 2, 3, 4]}, cv=ShuffleSplit(1)),
        TransformedTargetRegressor(BaggingRegressor(n_estimators=2)),
        make_pipeline(SelectKBest(mutual_info_regression, k=1), Ridge()),
    ],
)
def test_the_seed_reaches_everything_that_is_random(estimator):
    model = learner("y ~ m + arm + flag + site", estimator)
    first, again = (held_out(model, seed=1).predicted for _ in range(2))
    assert first.equals(again)


def test_a_classifier_with_nothing_but_calls_is_scored_on_them():
    votes = VotingClassifier([("a", GaussianNB()), ("b", DecisionTreeClassifier(random_state=1))])
    result = cv(learner("hurricane ~ temp", votes), dataset("hurricanes"), k=2, seed=1)
    np.testing.assert_allclose(result.brier, 1 - result.accuracy)
