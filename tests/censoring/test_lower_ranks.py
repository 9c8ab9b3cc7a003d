import numpy as np
import pytest

from rvalid.censoring.lower_ranks import Ranks, weight_below


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("distinct", [3, 200, 10**9])
@pytest.mark.parametrize("edges", [[0, 1], [0, 64], [0, 65, 65, 321], [0, 700, 703]])
def test_it_counts_what_looking_at_each_value_counts(edges, distinct, weighted):
    rng = np.random.default_rng([distinct, edges[-1]])
    edges, position = np.array(edges), np.arange(edges[-1])
    values = rng.integers(distinct, size=len(position)).astype(float)
    weights = rng.uniform(size=len(position)) if weighted else np.ones(len(position))
    end = np.repeat(edges[1:], np.diff(edges))
    start = rng.integers(position + 1, end + 1)
    ranks = Ranks.within(values, edges)

    below, everyone = weight_below(ranks.own, weights, ranks, start, end)
    in_range = (position >= start[:, None]) & (position < end[:, None])
    shares = (values < values[:, None]) + (values == values[:, None]) / 2
    np.testing.assert_allclose(below, (in_range * shares) @ weights, atol=1e-10)
    np.testing.assert_allclose(everyone, in_range @ weights, atol=1e-10)
