"""The jackknife+ row of the timings. It needs MAPIE, and is left out where that is not installed."""

from functools import partial
from importlib.util import find_spec

from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut
from timing import Row, simulate

from rvalid import lm, loocv, predict


def jackknife_plus(n, p):
    """Each is timed from the data to the intervals for as many new rows."""
    from mapie.regression import CrossConformalRegressor

    x, y, frame = simulate(2 * n, p, binary=False)

    def ours():
        return predict(loocv(lm("y ~ ."), frame[:n]), frame[n:], interval="prediction")

    def theirs():
        peer = CrossConformalRegressor(LinearRegression(), confidence_level=0.95, method="plus", cv=LeaveOneOut())
        return peer.fit_conformalize(x[:n], y[:n]).predict_interval(x[n:])

    return ours, theirs


ROWS = [
    Row(
        "jackknife+, 2,000 × 10, for 2,000 new rows",
        "MAPIE",
        partial(jackknife_plus, 2_000, 10),
        floor=50,
        most_megabytes=16,
    )
] * bool(find_spec("mapie"))
