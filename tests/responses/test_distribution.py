import numpy as np
import pytest
from scipy import stats

from rvalid.responses.distribution import count_log_probabilities, count_quantiles


@pytest.mark.parametrize("seed", range(3))
def test_counts_are_poisson_at_no_dispersion_and_else_negative_binomial(seed):
    rng = np.random.default_rng(seed)
    means, theta = rng.gamma(2, 5, 50), rng.gamma(1, 3, 50) + 0.05
    counts, is_poisson = rng.poisson(means), rng.random(50) < 0.5
    dispersion = np.where(is_poisson, 0, 1 / theta)
    poisson, overdispersed = stats.poisson(means), stats.nbinom(theta, theta / (theta + means))
    wanted = np.where(is_poisson, poisson.logpmf(counts), overdispersed.logpmf(counts))
    np.testing.assert_allclose(count_log_probabilities(counts, means, dispersion), wanted, 1e-10)
    wanted = np.where(is_poisson, poisson.ppf(0.9), overdispersed.ppf(0.9))
    assert count_quantiles(np.array(0.9), means, dispersion).tolist() == wanted.tolist()


def test_a_mean_below_zero_has_no_probability():
    found = count_log_probabilities(np.array([0, 0, 1]), np.array([-1.0, 0, 0]), np.zeros(3))
    np.testing.assert_equal(found, [np.nan, 0, -np.inf])
