import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier

from rvalid import *
from tests.reference import SAMPLE, same

COUNTS = pd.DataFrame({"g": list("aabbcc") * 2, "y": [0, 1] * 6, "n": [90, 10, 50, 50, 20, 80] * 2})
WEIGHTED = glm("y ~ g", binomial, weights="n")


@pytest.mark.parametrize("scheme", [cv, holdout, loocv, bootstrap])
def test_a_fit_given_other_data_is_refused(scheme):
    with pytest.raises(RvalidError, match=r"external\(fit, data\).* fit.model"):
        scheme(lm("y ~ u", SAMPLE[:35]), SAMPLE[35:], seed=1)


@pytest.mark.filterwarnings("ignore:Dropped")
@pytest.mark.parametrize(
    "data", [SAMPLE, SAMPLE.assign(extra=1), SAMPLE.dropna(subset="holes"), SAMPLE[["y", "holes"]], SAMPLE[::-1]]
)
def test_its_own_data_in_another_form_are_not(data):
    fit = lm("y ~ holes", SAMPLE)
    same(cv(fit, data, seed=1).mse, cv(fit.model, data, seed=1).mse)


@pytest.mark.parametrize(
    "score",
    [
        lambda: auc(WEIGHTED.fit(COUNTS)),
        lambda: cv(WEIGHTED, COUNTS, folds=COUNTS.index // 6),
        lambda: bootstrap(glm("y ~ g", poisson, weights="n"), COUNTS),
        lambda: loocv(multinom("g ~ y", weights="n"), COUNTS),
        lambda: external(WEIGHTED.fit(COUNTS[:6]), COUNTS[6:].assign(n=COUNTS.n + 1)),
        lambda: holdout(WEIGHTED, COUNTS[:6], test=COUNTS[6:].assign(n=COUNTS.n + 1)),
    ],
)
def test_weights_that_may_count_cases_are_refused(score):
    with pytest.raises(RvalidError, match=r"repeat .* sampling_weights=1"):
        score()


def test_such_weights_still_allow_residuals_and_scoring_each_row_once():
    assert len(residuals(WEIGHTED.fit(COUNTS))) == 12
    once = cv(WEIGHTED, COUNTS, folds=COUNTS.index // 6, sampling_weights=1)
    assert once.brier.tolist() == pytest.approx([(0.41 + 0.25 + 0.34) / 3] * 2)


def test_a_fit_to_a_frequency_table_is_scored_on_single_cases_with_no_apparent_value():
    cases = COUNTS.loc[COUNTS.index.repeat(COUNTS.n), ["g", "y"]].reset_index(drop=True)
    with pytest.warns(RvalidWarning, match="no apparent value"):
        table = summary(external(WEIGHTED.fit(COUNTS), cases), metrics="brier")
    assert table.estimate.item() == pytest.approx((0.09 + 0.25 + 0.16) / 3)
    assert table.apparent.isna().all()


def test_a_forests_own_rows_are_scored_out_of_bag():
    forest = random_forest("sick ~ u + v", SAMPLE, ntree=25, seed=1)
    same(predictions(forest).predicted, predict(forest))
    same(summary(forest, metrics="brier").estimate, summary(oob(forest), metrics="brier").estimate)
    assert "in_sample" not in auc(forest).attrs


def test_a_frozen_estimator_is_scored_only_on_another_table():
    frozen = learner("y ~ u", FrozenEstimator(Ridge().fit(SAMPLE[:40][["u"]], SAMPLE.y[:40])))
    for scheme in (cv, bootstrap, holdout):
        with pytest.raises(RvalidError, match="frozen"):
            scheme(frozen, SAMPLE)
    assert holdout(frozen, SAMPLE[:40], test=SAMPLE[40:]).n_test.item() == 30


def test_the_remedies_for_weights_agree():
    weighted = cv(WEIGHTED, COUNTS, folds=COUNTS.index // 6, sampling_weights="n")
    long = COUNTS.loc[COUNTS.index.repeat(COUNTS.n)]
    repeated = cv(glm("y ~ g", binomial), long, folds=long.index // 6)
    same(auc(weighted).estimate, auc(repeated).estimate)


def test_other_weights_are_remarked_on_in_print():
    assert "weights enter its fit but not the metrics" in repr(cv(lm("y ~ u", weights="trials"), SAMPLE, seed=1))
    assert "weights" not in repr(cv(lm("y ~ u", weights=np.full(70, 2)), SAMPLE, seed=1))


def test_a_flexible_models_own_rows_are_called_in_sample():
    fit = tune(learner("sick ~ u", KNeighborsClassifier()), {"n_neighbors": [1]}, data=SAMPLE, k=2, metric="brier")
    with pytest.warns(RvalidWarning, match="in-sample"):
        assert confusion(fit).attrs["in_sample"]
