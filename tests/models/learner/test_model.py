import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.cluster import KMeans
from sklearn.compose import TransformedTargetRegressor, make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import VotingRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneOut, PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import ExtraTreeRegressor

from rvalid import *
from tests.reference import SAMPLE, same

FOLDS = np.arange(len(SAMPLE)) % 3


class Recorder(DummyRegressor):
    def fit(self, X, y):
        self.given_ = X
        return super().fit(X, y)


def test_unencoded_variables_arrive_as_they_are_in_the_data():
    data = SAMPLE.assign(site=SAMPLE.site.mask(SAMPLE.m == 1), note=[f"note {i}" for i in range(70)])
    names = ["holes", "m", "flag", "site", "dose", "day", "note", "two words"]
    formula = "y ~ " + " + ".join(f"`{name}`" for name in names) + " + poly(u, 2)"
    given = learner(formula, Recorder(), data, encode=False).estimator.given_
    assert list(given.columns) == [*names, "poly(u, 2)1", "poly(u, 2)2"]
    pd.testing.assert_frame_equal(given[names], data[names].astype({"day": given.day.dtype}))


def test_a_pipeline_fills_gaps_and_meets_new_levels_itself():
    data = SAMPLE.assign(site=SAMPLE.site.mask(SAMPLE.index == 4, "moon").mask(SAMPLE.index == 5))
    steps = make_column_transformer(
        (SimpleImputer(), make_column_selector(dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore"), ["site"]),
    )
    pipeline = make_pipeline(steps, Ridge())
    found = predictions(cv(learner("y ~ holes + site", pipeline, encode=False), data, folds=FOLDS))
    same(found.predicted, cross_val_predict(pipeline, data[["holes", "site"]], data.y, cv=PredefinedSplit(FOLDS)))


@pytest.mark.parametrize(
    "estimator",
    [
        LinearRegression(),
        make_pipeline(StandardScaler(), LinearRegression()),
        TransformedTargetRegressor(make_pipeline(LinearRegression())),
        GridSearchCV(make_pipeline(Ridge()), {"ridge__alpha": [0]}, cv=2),
    ],
)
def test_weights_reach_the_estimator_that_predicts(estimator):
    fit = learner("y ~ u + site", estimator, SAMPLE, weights="wt", subset="m > 1")
    same(predict(fit, SAMPLE), predict(lm("y ~ u + site", SAMPLE[SAMPLE.m > 1], weights="wt"), SAMPLE))


def test_weights_follow_scikit_learns_routing():
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(LinearRegression().set_fit_request(sample_weight=True))
        same(coef(learner("y ~ u", pipeline, SAMPLE, weights="wt")), coef(lm("y ~ u", SAMPLE, weights="wt")))


def test_a_linear_estimators_coefficients_have_rs_names():
    formula = "y ~ poly(u, 2) + site"
    pd.testing.assert_series_equal(coef(learner(formula, LinearRegression(), SAMPLE)), coef(lm(formula, SAMPLE)))
    own, peer = (coef(cv(model, SAMPLE, folds=FOLDS)) for model in (learner(formula, Ridge(0)), lm(formula)))
    pd.testing.assert_frame_equal(own, peer)
    selected = learner("y ~ pop + u", make_pipeline(SelectKBest(f_regression, k=1), Ridge(0)), SAMPLE)
    pd.testing.assert_series_equal(coef(selected), coef(lm("y ~ u", SAMPLE)))
    assert coef(learner("y ~ u", Ridge(fit_intercept=False), SAMPLE)).index.tolist() == ["u"]


@pytest.mark.parametrize("event", ["Yes", "no"])
def test_coefficients_point_to_the_event(event):
    fit = learner("answer ~ u + v", LogisticRegression(C=1e12, tol=1e-10), SAMPLE, event=event)
    same(coef(fit), coef(glm("answer ~ u + v", binomial, SAMPLE, event=event)), 1e-5)


def test_each_class_has_its_coefficients():
    own = coef(learner("dose ~ u", LogisticRegression(C=1e12, tol=1e-10), SAMPLE)).unstack()
    same(
        (own - own.loc["low"]).loc[["high", "mid"]],
        coef(multinom("dose ~ u", SAMPLE)).unstack().loc[["high", "mid"]],
        1e-4,
    )


def test_settings_written_for_numbered_classes_still_serve():
    def chances(response, estimator):
        return predict(learner(f"{response} ~ u + v", estimator, SAMPLE))

    for estimator in (
        LogisticRegression(class_weight={0: 1, 1: 5}),
        GridSearchCV(LogisticRegression(), {"C": [1e-6, 1]}, scoring="f1", cv=2),
    ):
        same(chances("answer", estimator), chances("as.numeric(answer == 'Yes')", estimator))


def test_a_search_by_groups_gets_the_runs_groups():
    search = GridSearchCV(Ridge(), {"alpha": [0]}, cv=GroupKFold(2))
    own, peer = (loocv(model, SAMPLE, groups="m") for model in (learner("y ~ u", search), lm("y ~ u")))
    same(own.mse, peer.mse)


def test_a_name_that_is_a_parameter_and_in_the_formula():
    def chosen(model, grid, data=SAMPLE):
        return tune(model, grid, data=data, k=2, seed=1)

    as_column = chosen(learner("y ~ alpha", Ridge()), {"alpha": [3, 4]}, SAMPLE.assign(alpha=SAMPLE.u))
    same(predict(as_column), predict(learner("y ~ u", Ridge(as_column.estimator.alpha), SAMPLE)))
    assert chosen(learner("y ~ u", KNeighborsRegressor()), {"weights": ["distance"]}).estimator.weights == "distance"


def test_a_frozen_estimator_is_left_as_it_is():
    trained = Ridge().fit(SAMPLE[["u"]], SAMPLE.y)
    same(predict(learner("y ~ u", FrozenEstimator(trained), SAMPLE[:9]), SAMPLE), trained.predict(SAMPLE[["u"]]))
    assert trained.random_state is None


def test_a_grid_may_replace_a_step_and_set_its_parameters():
    step = Ridge()
    fit = tune(learner("y ~ u", Pipeline([("last", SVR())])), {"last": [step], "last__alpha": [7]}, data=SAMPLE, k=2)
    assert (fit.estimator[-1].alpha, step.alpha) == (7, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: learner("y ~ u", KMeans()), "never looks at the response"),
        (lambda: learner("y ~ u", KNeighborsRegressor(), SAMPLE, weights="wt"), "takes no weights"),
        (lambda: learner("y ~ site", Ridge(), SAMPLE, encode=False), "Ridge failed: could not convert"),
        (lambda: learner("y ~ u", GaussianNB(), SAMPLE), "must hold classes"),
        (lambda: learner("site ~ u", LogisticRegression(class_weight={"moon": 2}), SAMPLE), "'east'.*class_weight"),
        (lambda: coef(learner("y ~ u", SVR(), SAMPLE)), "fit.estimator"),
        (lambda: coef(learner("site ~ u", SVC(kernel="linear"), SAMPLE)), "fit.estimator"),
        (lambda: coef(cv(learner("site ~ u", SVC(kernel="linear")), SAMPLE, k=2)), "coefficients"),
        (lambda: predict(learner("site ~ u", RidgeClassifier(), SAMPLE), type="prob"), "classes alone"),
        (lambda: tune(learner("y ~ u", make_pipeline(Ridge())), {"alpha": [1]}), "Did you mean 'ridge__alpha'"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(RvalidError, match=message):
        call()


def test_the_members_of_an_ensemble_draw_apart_and_the_last_step_has_the_seed_itself():
    votes = VotingRegressor([(name, ExtraTreeRegressor()) for name in "abc"])
    members = learner("y ~ u + v", votes, SAMPLE, seed=7).estimator.estimators_
    assert len({tuple(member.tree_.threshold) for member in members}) == 3
    steps = learner("y ~ u + v", make_pipeline(PCA(), ExtraTreeRegressor()), SAMPLE, seed=7).estimator
    assert steps[0].random_state != steps[1].random_state == 7


def test_a_pipeline_with_an_imputer_keeps_the_incomplete_rows():
    data = SAMPLE.assign(site=SAMPLE.site.mask(SAMPLE.index % 9 == 0))
    pipeline = make_pipeline(SimpleImputer(), Ridge())
    dummies = pd.get_dummies(data.site, dtype=float).drop(columns="east").mask(data.site.isna(), axis=0)
    columns = dummies.assign(holes=data.holes, product=data.holes * data.u)
    result = cv(learner("y ~ site + holes + holes:u", pipeline), data, folds=FOLDS)
    same(predictions(result).predicted, cross_val_predict(pipeline, columns, data.y, cv=PredefinedSplit(FOLDS)))
    same(predict(final_fit(result), data), pipeline.fit(columns, data.y).predict(columns))


@pytest.mark.parametrize("term", ["poly(holes, 2)", "ns(holes, 2)", "scale(holes)"])
def test_terms_that_learn_leave_their_gaps_to_the_imputer(term):
    result = cv(learner(f"y ~ {term}", make_pipeline(SimpleImputer(), Ridge())), SAMPLE, folds=FOLDS)
    assert result.n_test.sum() == len(SAMPLE)


def test_a_search_that_can_score_no_candidate_is_refused():
    with pytest.raises(RvalidError, match="could score none of its candidates"):
        learner("y ~ u", GridSearchCV(Ridge(), {"alpha": [1, 2]}, cv=LeaveOneOut()), SAMPLE[:6])
