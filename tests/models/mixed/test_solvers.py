"""The solvers on random designs, against dense algebra and numerical derivatives."""

import numpy as np
import pytest
from scipy import optimize, stats

from rvalid import RvalidError, binomial, poisson
from rvalid.models.mixed.bfgs import differences, minimise
from rvalid.models.mixed.effects import FactorBlock, RandomEffects, sandwich
from rvalid.models.mixed.laplace import LaplaceLikelihood, _LaplaceDeviance
from rvalid.models.mixed.precision import Precision, SparsityPattern
from rvalid.models.mixed.reml import ProfiledLikelihood

N = 400
LAYOUTS = ["single", "crossed", "nested", "nested and crossed"]


def random_effects(layout, rng):
    inner = rng.integers(150, size=N)
    factors = {
        "single": [inner],
        "crossed": [inner, rng.integers(9, size=N), rng.integers(4, size=N)],
        "nested": [inner, inner // 2, inner // 7],
        "nested and crossed": [inner, inner // 2, rng.integers(3, size=N)],
    }[layout]
    blocks = []
    for codes, widths in zip(factors, [(2, 1), (2,), (1,)], strict=False):
        levels, codes = np.unique(codes, return_inverse=True)
        blocks.append(FactorBlock(codes, len(levels), [rng.normal(size=(N, width)) for width in widths]))
    return RandomEffects(blocks)


def random_theta(effects, rng):
    return effects.parameters(rng.normal(0, 0.5, (effects.width, effects.width)))


def dense_scaled(effects, factor):
    """ZΛ, built a level at a time."""
    parts = []
    for block, columns in zip(effects.blocks, effects.block_columns, strict=True):
        values = np.hstack(block.terms) @ factor[columns, columns]
        parts += [values * (block.codes == level)[:, None] for level in range(block.n_levels)]
    return np.hstack(parts)


def orthonormal_basis(weights, rng):
    root = np.sqrt(weights / weights.sum())
    return np.linalg.qr(rng.normal(size=(N, 2)) * root[:, None])[0].T / root


def check_gradient(objective, point, rng):
    direction = rng.normal(size=len(point))
    slope = (objective(point + 1e-5 * direction)[0] - objective(point - 1e-5 * direction)[0]) / 2e-5
    assert objective(point)[1] @ direction == pytest.approx(slope, rel=1e-5)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_factorisation_agrees_with_dense_algebra(layout, monkeypatch):
    monkeypatch.setattr("rvalid.models.mixed.precision._CHUNK", 3000)
    rng = np.random.default_rng(1)
    effects, weights = random_effects(layout, rng), rng.uniform(0.5, 2, N)
    factor = effects.factor(random_theta(effects, rng))
    scaled = dense_scaled(effects, factor)
    matrix = scaled.T * weights @ scaled + np.eye(effects.size)
    precision = Precision(SparsityPattern(effects), sandwich(effects.cell_products(weights), factor))

    right = rng.normal(size=(effects.size, 3))
    np.testing.assert_allclose(matrix @ precision.solve(right), right, atol=1e-10)
    assert precision.log_det == pytest.approx(np.linalg.slogdet(matrix)[1])
    cells = effects.cell_effects
    wanted = np.linalg.inv(matrix)[cells[:, :, None], cells[:, None, :]]
    np.testing.assert_allclose(precision.cell_inverses, wanted, atol=1e-12)


def test_nested_factors_are_solved_in_small_panels():
    pattern = SparsityPattern(random_effects("nested", np.random.default_rng(1)))
    assert pattern.panel == 64 < pattern.n_places


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("reml", [True, False])
def test_the_linear_gradient_is_exact(layout, reml):
    rng = np.random.default_rng(2)
    effects, weights = random_effects(layout, rng), rng.uniform(0.5, 2, N)
    basis = orthonormal_basis(weights, rng)
    problem = ProfiledLikelihood(
        basis, rng.normal(size=N), weights, rng.normal(size=N), effects, SparsityPattern(effects), reml
    )
    check_gradient(problem.objective, random_theta(effects, rng), rng)


def test_the_deviance_is_that_of_the_marginal_normal():
    rng = np.random.default_rng(3)
    effects, weights = random_effects("crossed", rng), rng.uniform(0.5, 2, N)
    basis = orthonormal_basis(weights, rng)
    y = effects.z @ rng.normal(size=effects.size) + rng.normal(size=N)
    fit = ProfiledLikelihood(basis, y, weights, np.zeros(N), effects, SparsityPattern(effects), False).solve(
        np.eye(effects.width)
    )
    scaled = dense_scaled(effects, fit.factor)
    marginal = stats.multivariate_normal(fit.beta @ basis, fit.sigma**2 * (scaled @ scaled.T + np.diag(1 / weights)))
    assert fit.deviance == pytest.approx(-2 * marginal.logpdf(y), rel=1e-10)


@pytest.mark.parametrize("layout", ["single", "crossed"])
@pytest.mark.parametrize("family", [binomial, binomial("probit"), binomial("cloglog"), poisson], ids=repr)
def test_the_laplace_gradient_is_exact(layout, family):
    rng = np.random.default_rng(4)
    effects, weights = random_effects(layout, rng), rng.uniform(0.5, 2, N)
    y = rng.integers(2, size=N).astype(float)
    basis = orthonormal_basis(weights, rng)
    problem = LaplaceLikelihood(basis, y, weights, np.zeros(N), effects, SparsityPattern(effects), family)
    point = np.append(random_theta(effects, rng), [0.2, -0.1])
    check_gradient(_LaplaceDeviance(problem, np.zeros(effects.size)).objective, point, rng)


def search(objective, start):
    return minimise(objective, start, lambda point, gradient: differences(objective, point, gradient, len(point)))


def test_the_search_follows_a_curved_valley_to_many_digits():
    point, converged = search(lambda x: (optimize.rosen(x), optimize.rosen_der(x)), np.array([-1.2, 1]))
    assert converged
    np.testing.assert_allclose(point, 1, atol=1e-8)


@pytest.mark.parametrize("start", [1, 0.05, 2])
def test_the_search_does_not_rest_on_the_hump_at_zero(start):
    def objective(x):
        ratio = (1 + 5 * x[0] ** 2) / 1.2
        return np.log(ratio) + 1 / ratio, (1 / ratio - 1 / ratio**2) * 10 * x / 1.2

    assert abs(search(objective, np.array([start], float)).point[0]) == pytest.approx(0.2)


def test_too_many_crossed_levels_are_refused():
    rng = np.random.default_rng(5)
    codes = [rng.permutation(70_000) % 7_000 for _ in range(2)]
    effects = RandomEffects([FactorBlock(own, 7_000, [np.ones((70_000, 1))]) for own in codes])
    with pytest.raises(RvalidError, match="7,000 random effects; the limit is 6,000"):
        SparsityPattern(effects)


def test_modes_left_by_a_trial_far_away_do_not_spoil_the_next():
    rng = np.random.default_rng(6)
    effects, weights = random_effects("single", rng), np.ones(N)
    y = rng.poisson(2, N).astype(float)
    problem = LaplaceLikelihood(np.ones((1, N)), y, weights, np.zeros(N), effects, SparsityPattern(effects), poisson)
    point = np.append(effects.parameters(np.eye(effects.width)), 0.7)
    fresh, spoilt = (_LaplaceDeviance(problem, np.full(effects.size, mode)).objective(point)[0] for mode in (0.0, 40.0))
    assert spoilt == pytest.approx(fresh)
