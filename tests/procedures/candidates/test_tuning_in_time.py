import numpy as np
import pandas as pd
import pytest

from rvalid import *

pytestmark = pytest.mark.filterwarnings("ignore:Dropped")

WALK = pd.Series(np.cumsum(np.random.default_rng(5).normal(size=60)))
DATA = pd.DataFrame({"t": range(60), "y": WALK, "before": WALK.shift(1)})


def test_folds_in_time_refuse_a_shifted_response_unless_a_run_forecasts_one_step():
    tuned = tune([lm("y ~ before"), lm("y ~ t")], time="t", k=3)
    with pytest.raises(RvalidError, match=r"'before' is made from 'y'.*lag\(y, 1\)"):
        tuned.fit(DATA)
    assert rolling_origin(tuned, DATA, time="t", initial=58).chosen.tolist() == ["y ~ before"] * 2
