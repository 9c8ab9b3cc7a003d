import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge

from rvalid import *
from tests.reference import SAMPLE, same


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


def test_a_frozen_estimator_is_scored_only_on_another_table():
    frozen = learner("y ~ u", FrozenEstimator(Ridge().fit(SAMPLE[:40][["u"]], SAMPLE.y[:40])))
    for scheme in (cv, bootstrap, holdout):
        with pytest.raises(RvalidError, match="frozen"):
            scheme(frozen, SAMPLE)
    assert holdout(frozen, SAMPLE[:40], test=SAMPLE[40:]).n_test.item() == 30
