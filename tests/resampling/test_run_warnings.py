"""A figure says what it is a figure of."""

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

from rvalid import *
from tests.reference import SAMPLE, same

COUNTS = pd.DataFrame({"g": list("aabbcc") * 2, "y": [0, 1] * 6, "n": [90, 10, 50, 50, 20, 80] * 2})
WEIGHTED = glm("y ~ g", binomial, weights="n")


@pytest.mark.parametrize("scheme", [cv, holdout, loocv, bootstrap])
def test_a_fit_given_other_data_is_said_to_be_refitted(scheme):
    with pytest.warns(RvalidWarning, match=r"refits .* external\(fit, data\)"):
        scheme(lm("y ~ u", SAMPLE[:35]), SAMPLE[35:], seed=1)


@pytest.mark.filterwarnings("ignore:Dropped")
@pytest.mark.parametrize(
    "data", [SAMPLE, SAMPLE.assign(extra=1), SAMPLE.dropna(subset="holes"), SAMPLE[["y", "holes"]]]
)
def test_its_own_data_in_another_form_are_not(data):
    fit = lm("y ~ holes", SAMPLE)
    same(cv(fit, data, seed=1).mse, cv(fit.model, SAMPLE, seed=1).mse)


def test_weights_that_may_count_cases_are_not_left_out_in_silence():
    with pytest.warns(RvalidWarning, match="weights enter its fit"):
        auc(WEIGHTED.fit(COUNTS))
    with pytest.warns(RvalidWarning, match="weights enter its fit"):
        cv(WEIGHTED, COUNTS, folds=COUNTS.index // 6)
    assert len(residuals(WEIGHTED.fit(COUNTS))) == 12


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
