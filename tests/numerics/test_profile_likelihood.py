import numpy as np
import pytest

from rvalid.numerics.profile_likelihood import profile_limits


def test_a_skewed_profile_has_unequal_limits():
    assert profile_limits(lambda value: np.expm1(value - 3) ** 2, 3, 0.5, 0.5) == pytest.approx(3 + np.log([0.5, 1.5]))


def test_a_profile_that_levels_off_has_no_limit_on_that_side():
    low, high = profile_limits(lambda value: np.expm1(value) ** 2, 0, 2, 2)
    assert np.isnan(low)
    assert high == pytest.approx(np.log(3))
