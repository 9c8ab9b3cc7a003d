"""Finding aliased columns from their cross-product."""

import numpy as np
import pytest

from rvalid.numerics.linalg import without_exact_aliases


@pytest.mark.parametrize("tolerance", [1e-7, 1e-11])
def test_exact_aliases_are_the_later_columns_of_each_relation(tolerance):
    a, b, c = np.random.default_rng(1).normal(size=(3, 50))
    columns = np.array([np.ones(50), 0 * a, a, 3 * a - 2, b, 1e6 * (a + b), c])
    assert without_exact_aliases(columns, np.linspace(1, 2, 50), tolerance).tolist() == [0, 2, 4, 6]


def test_a_column_that_is_only_nearly_aliased_is_left_to_the_qr_decomposition():
    a, b = np.random.default_rng(1).normal(size=(2, 50))
    assert without_exact_aliases(np.array([a, a + 1e-6 * b]), np.ones(50), 1e-7) is None
    # R keeps the second column here, and drops the third.
    assert without_exact_aliases(np.array([a, a + 1e-6 * b, b]), np.ones(50), 1e-7) is None
