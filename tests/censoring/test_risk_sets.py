import numpy as np

from rvalid.censoring.risk_sets import merge_near_ties


def test_times_that_differ_by_rounding_are_tied():
    assert merge_near_ties(np.array([0.1 + 0.2, 0.3, 0.3001])).tolist() == [0.3, 0.3, 0.3001]
