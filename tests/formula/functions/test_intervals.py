"""A value that lies exactly on a break goes where R's `cut` puts it."""

import pandas as pd
import pytest

from rvalid import *

VALUES = pd.DataFrame({"x": range(5), "day": pd.date_range("2021-01-01", periods=5)})
DAYS = 'as.Date(c("2021-01-01", "2021-01-03", "2021-01-05"))'


@pytest.mark.filterwarnings("ignore:Dropped")
@pytest.mark.parametrize(
    ("call", "in_r"),
    [
        ("cut(x, c(0, 2, 4))", "NA (0,2] (0,2] (2,4] (2,4]"),
        ("cut(x, c(0, 2, 4), include.lowest = TRUE)", "[0,2] [0,2] [0,2] (2,4] (2,4]"),
        ("cut(x, c(0, 2, 4), right = FALSE)", "[0,2) [0,2) [2,4) [2,4) NA"),
        ("cut(x, c(0, 2, 4), right = FALSE, include.lowest = TRUE)", "[0,2) [0,2) [2,4] [2,4] [2,4]"),
        ("cut(x, 2)", "(-0.004,2] (-0.004,2] (-0.004,2] (2,4] (2,4]"),
        ("cut(x, 2, right = FALSE)", "[-0.004,2) [-0.004,2) [2,4) [2,4) [2,4)"),
        (f"cut(day, {DAYS})", "2021-01-01 2021-01-01 2021-01-03 2021-01-03 NA"),
    ],
)
def test_each_end_is_open_or_closed_as_in_r(call, in_r):
    levels = model_matrix(f"~ 0 + {call}", VALUES).idxmax(axis="columns").str.removeprefix(call)
    assert levels.reindex(VALUES.index, fill_value="NA").tolist() == in_r.split()
