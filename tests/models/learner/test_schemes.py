import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from rvalid import *
from tests.reference import SAMPLE, same


@pytest.mark.parametrize("scheme", [cv, holdout, bootstrap])
def test_a_linear_learner_gives_what_lm_gives(scheme):
    options = {"seed": 1} | ({"times": 5} if scheme is bootstrap else {})
    formula = "y ~ poly(u, 2) + site"
    own, peer = (scheme(model, SAMPLE, **options) for model in (learner(formula, LinearRegression()), lm(formula)))
    same(predictions(own).predicted, predictions(peer).predicted)


def test_a_classifier_predicts_the_event():
    peer = LogisticRegression(tol=1e-10).fit(SAMPLE[["u"]], SAMPLE.answer)
    for column, event in enumerate(peer.classes_):
        model = learner("answer ~ u", LogisticRegression(tol=1e-10), event=event)
        same(predict(model.fit(SAMPLE)), peer.predict_proba(SAMPLE[["u"]])[:, column], 1e-5)


def test_a_classifier_without_probabilities_is_cut_at_zero():
    result = holdout(learner("sick ~ u + v", SVC()), SAMPLE, seed=1)
    test = initial_split(SAMPLE, seed=1)[1]
    assert result.accuracy.item() == (final_fit(result).estimator.predict(test[["u", "v"]]) == test.sick).mean()
    assert "brier" not in result
    with pytest.raises(RvalidError, match="needs probabilities"):
        calibration(result)


def test_the_runs_seed_fixes_nested_estimators_and_the_original_is_untouched():
    estimator = make_pipeline(StandardScaler(), ExtraTreesRegressor(3))
    first, again, other = (
        cv(learner("y ~ u + v", estimator), SAMPLE, folds="arm", seed=seed).mse for seed in (1, 1, 2)
    )
    assert first.equals(again)
    assert not first.equals(other)
    assert estimator[-1].random_state is None


def test_an_estimators_warnings_come_once():
    with pytest.warns(RvalidWarning, match="estimator warned in all 3 folds.*converge") as said:
        cv(learner("y ~ u + I(u^2)", Lasso(1e-6, max_iter=2)), SAMPLE, k=3)
    assert len(said) == 1


@pytest.mark.parametrize(("estimator", "message"), [(Ridge, "such as Ridge"), (Ridge(-1), "Ridge failed: .*alpha")])
def test_refusals(estimator, message):
    with pytest.raises(RvalidError, match=message):
        learner("y ~ u", estimator, SAMPLE)
