import numpy as np
import pytest

from rvalid import RvalidError
from rvalid.rng import Stream, derive_seed, resolve_seed
from tests.reference import R, digest, same


@pytest.mark.parametrize("case", R["stream"], ids=lambda case: case["n"])
def test_successive_draws_are_rs(case):
    stream, n = Stream(case["seed"]), case["n"]
    drawn = stream.sample(n), stream.with_replacement(n, n), stream.sample(n, n // 3 + 1)
    same([digest(rows + 1) for rows in drawn], [case["permutation"], case["replaced"], case["part"]], 1e-11)


def test_a_small_share_of_a_huge_population_is_rs():
    assert (Stream(3).sample(10_000_001, 5) + 1).tolist() == R["huge_population"]


@pytest.mark.parametrize("n", [3, 1023, 2049, 40_000])
def test_a_shuffle_holds_every_row_once(n):
    assert np.array_equal(np.sort(Stream(n).sample(n)), np.arange(n))


def test_derived_seeds_are_pinned():
    assert [derive_seed(1, 1, 1), derive_seed(1, 1, 2), derive_seed(-1, 2)] == [819515090, 1502820191, 937463394]


@pytest.mark.parametrize("seed", [1.5, "1", True, 2**31])
def test_a_seed_that_r_would_not_take_is_refused(seed):
    with pytest.raises(RvalidError, match="seed must be a whole number"):
        resolve_seed(seed)
