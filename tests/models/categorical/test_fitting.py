import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.datasets import load_iris
from statsmodels.discrete.discrete_model import MNLogit
from statsmodels.miscmodels.ordinal_model import OrderedModel

from rvalid import RvalidError
from rvalid.models.categorical.fitting import fit_multinomial, fit_ordinal
from tests.reference import same


def simulated(seed, n=150, classes=4):
    rng = np.random.default_rng(seed)
    columns = rng.normal(size=(2, n))
    latent = columns[0] - columns[1] / 2 + rng.logistic(size=n)
    return columns, np.searchsorted(np.quantile(latent, np.arange(1, classes) / classes), latent)


def multinomial(columns, y, weights=None):
    return fit_multinomial(np.vstack([np.ones(len(y)), columns]), y, np.ones(len(y)) if weights is None else weights)


def ordinal(columns, y, weights=None):
    return fit_ordinal(columns, y, np.ones(len(y)) if weights is None else weights, np.zeros(len(y)))


def test_the_multinomial_fit_is_statsmodels():
    columns, y = simulated(1)
    own, peer = multinomial(columns, y), MNLogit(y, np.column_stack([np.ones(len(y)), *columns])).fit(disp=False)
    same(own.coefficients, peer.params.T.ravel())
    same(own.covariance, peer.cov_params(), 1e-7)
    same(own.deviance, -2 * peer.llf)


def test_the_ordinal_fit_is_statsmodels():
    columns, y = simulated(2)
    own, peer = ordinal(columns, y), OrderedModel(y, columns.T, distr="logit").fit(method="newton", disp=False)
    thresholds = peer.model.transform_threshold_params(peer.params)[1:-1]
    same(own.coefficients, [*peer.params[:2], *thresholds], 1e-6)
    same(own.covariance[:2, :2], peer.cov_params()[:2, :2], 1e-5)
    same(own.deviance, -2 * peer.llf)


@pytest.mark.parametrize("fit", [multinomial, ordinal])
def test_weights_count_cases(fit):
    columns, y = simulated(3)
    counts = np.arange(len(y)) % 3 + 1
    weighted, repeated = fit(columns, y, counts * 1.0), fit(np.repeat(columns, counts, axis=1), np.repeat(y, counts))
    for name in ("coefficients", "covariance", "deviance"):
        same(getattr(weighted, name), getattr(repeated, name))


@pytest.mark.parametrize("fit", [multinomial, ordinal])
def test_scale_and_aliased_columns_do_not_change_the_fit(fit):
    (first, second), y = simulated(4)
    awkward = fit(np.array([first * 1e-12, first, second + 1e7]), y)
    assert awkward.maximum.status == "converged"
    assert awkward.kept[-2:].tolist() in ([1, 3], [0, 2])
    same(awkward.deviance, fit(np.array([first, second]), y).deviance)


def test_separated_irises_have_a_finite_fit():
    iris = load_iris()
    found = multinomial(iris.data.T, iris.target)
    assert found.maximum.status == "separated"
    assert np.isfinite(found.covariance).all()
    assert found.deviance == pytest.approx(11.8985, abs=1e-4)  # nnet::multinom(Species ~ ., iris, maxit = 1000)


def can_improve_for_ever(gains):
    """Albert and Anderson (1984): whether some direction raises a row's likelihood and lowers no row's."""
    return linprog(-gains.sum(axis=0), -gains, np.zeros(len(gains)), bounds=(-1, 1)).fun < -1e-7


def test_separation_is_found_exactly_where_linear_programming_finds_it():
    verdicts = []
    for seed in range(40):
        columns, y = simulated(seed, n=9 + seed // 3, classes=3)
        columns[1] = columns[1] > 0
        rows, unit = np.column_stack([np.ones(len(y)), *columns]), np.eye(3)
        odds = np.array([np.kron((unit[k] - other)[1:], row) for row, k in zip(rows, y, strict=True) for other in unit])
        cuts = [np.column_stack([-columns.T, np.tile(np.eye(2)[j], (len(y), 1))]) for j in range(2)]
        sides = np.vstack([cuts[0][y == 0], -cuts[0][y == 1], cuts[1][y == 1], -cuts[1][y == 2]])
        for fit, gains in ((multinomial, odds), (ordinal, sides)):
            verdicts.append(fit(columns, y).maximum.status)
            assert verdicts[-1] == ("separated" if can_improve_for_ever(gains) else "converged")
    assert 15 < verdicts.count("separated") < 65


@pytest.mark.parametrize("fit", [multinomial, ordinal])
def test_only_the_classes_that_occur_are_fitted(fit):
    columns, y = simulated(5, classes=3)
    gapped = fit(columns, 2 * y)
    assert gapped.present.tolist() == [0, 2, 4]
    same(gapped.coefficients, fit(columns, y).coefficients)
    assert fit(columns, 0 * y).deviance == 0


def test_too_many_coefficients_are_refused():
    with pytest.raises(RvalidError, match="100 classes the model has 3,069 coefficients"):
        multinomial(np.zeros((30, 100)), np.arange(100))
