import numpy as np
import pandas as pd

import rvalid as rv
from tests.plots.figures import RESULT

TEST = 4


def tiles(result):
    return np.asarray(rv.plot_splits(result).images[0].get_array())


def test_splits_show_each_scheme():
    data = pd.DataFrame({"y": [1.0, 4, 2, 8, 5, 7], "t": [6, 5, 4, 3, 2, 1], "g": list("ababab")})
    mean = rv.lm("y ~ 1")
    assert tiles(rv.cv(mean, data, k=2, time="t")).tolist() == [[1, 1, 4, 4, 0, 0], [1, 1, 1, 1, 4, 4]]
    assert tiles(rv.loocv(mean, data, groups="g")).tolist() == [[4, 4, 4, 1, 1, 1], [1, 1, 1, 4, 4, 4]]
    assert tiles(rv.holdout(mean, data[:4], test=data[4:])).tolist() == [[1, 1, 1, 1, 4, 4]]
    # In R, set.seed(1); sample(6, replace = TRUE) is 1 4 1 2 5 3.
    assert tiles(rv.bootstrap(mean, data, times=1, seed=1)).tolist() == [[2, 1, 1, 1, 1, 4]]
    np.testing.assert_array_equal((tiles(RESULT) == TEST).argmax(axis=0) + 1, rv.predictions(RESULT).fold)
