import numpy as np
import pytest

from rvalid.censoring.baseline import BaselineHazard
from rvalid.censoring.incidence import cumulative_incidence
from rvalid.censoring.risk_sets import RiskSets
from tests.reference import same


def one_time_after_another(steps, relative):
    """The incidence after each time, with no more failing than there are survivors."""
    surviving, incidence, path = 1, 0, []
    for step in steps.T:
        chances = step[:, None] * relative
        chances /= np.maximum(chances.sum(axis=0), 1)
        incidence = incidence + surviving * chances[0]
        surviving = surviving * (1 - chances.sum(axis=0))
        path.append(incidence)
    return np.transpose(path)


@pytest.mark.parametrize(("causes", "rows"), [(1, 600), (2, 600), (3, 600), (2, 7)])
def test_the_incidence_is_the_product_limit_to_ten_decimals(causes, rows):
    rng = np.random.default_rng(causes)
    times = 900
    steps = (rng.integers(causes + 1, size=times) == np.arange(causes)[:, None]) / np.arange(times, 0, -1)
    steps[:, 300] = 0.07
    linear = 1.5 * rng.normal(size=(causes, rows))
    sets = RiskSets.of(np.arange(1.0, times + 1))
    baselines = [BaselineHazard(sets, own) for own in steps]
    found = cumulative_incidence(baselines, linear, np.zeros(rows, int), [0.5, 200, 200.5, 301, 900])
    wanted = one_time_after_another(steps, np.exp(linear))[:, [199, 199, 300, 899]]
    np.testing.assert_allclose(found, np.column_stack([np.zeros(rows), wanted]), rtol=0, atol=1e-10)


def test_a_wild_row_has_a_risk_between_0_and_1_and_an_incomplete_one_has_none():
    sets = RiskSets.of(np.array([1.0, 2]))
    baselines = [BaselineHazard(sets, np.array(steps)) for steps in ([0.1, 0.2], [0.3, 0])]
    linear = np.array([[900, 50, -900, np.nan], [0, 50, 900, 0]])
    same(cumulative_incidence(baselines, linear, np.zeros(4, int), [2])[:, 0], [1, 0.25, 0, np.nan])
