import numpy as np
import pandas as pd
import pytest

from rvalid import *
from rvalid.assess.baseline import baseline
from rvalid.metrics.catalogue import METRICS
from rvalid.results.sources import held_out_of

pytestmark = pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")
Y = np.random.default_rng(0).normal(size=40).cumsum()
DATA = pd.DataFrame({"t": range(40), "y": Y})


def test_the_baseline_of_a_forecast_is_the_last_value_seen():
    model = lm("y ~ lag(y) + t")
    for result in (
        rolling_origin(lm("y ~ t"), DATA, initial=30, assess=10),
        holdout(model, DATA[:30], test=DATA[30:]),
        external(model.fit(DATA[:30]), DATA[30:]),
    ):
        found = baseline(held_out_of(result)[0], (METRICS["mse"],))
        assert found["mse"] == pytest.approx(np.mean((Y[30:] - Y[29]) ** 2))


def test_a_report_says_what_a_forecast_knew(tmp_path):
    report(rolling_origin(lm("y ~ lag(y) + t"), DATA, initial=30, assess=3), tmp_path / "r.html")
    text = " ".join((tmp_path / "r.html").read_text().split())
    for words in ("own forecast", "taken as known", "the last value seen"):
        assert words in text
