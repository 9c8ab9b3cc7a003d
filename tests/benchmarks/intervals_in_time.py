"""How often intervals hold the truth, and `compare` rejects a true null, when errors follow each other in time.

Each run tests 150 times. The two models are equally good, and the truth is the mean estimate over all the series.
A holdout has one fit, so there the truth is that fit's value on a long fresh series, and no two models are equal.
"""

import re
from functools import partial
from zlib import crc32

import numpy as np
import pandas as pd
from intervals import INTERVALS, arguments, cells, hits
from scipy.signal import lfilter

from rvalid import *

TIMES, BURN_IN = 210, 100
WITH_PREDICTORS = [lm("y ~ a"), lm("y ~ b")]
WITH_LAGS = [lm("y ~ lag(y) + a"), lm("y ~ lag(y) + b")]
ONE_STEP = partial(rolling_origin, initial=60)
SETTINGS = {
    "one step, AR 0": (0, WITH_PREDICTORS, ONE_STEP),
    "one step, AR 0.5": (0.5, WITH_PREDICTORS, ONE_STEP),
    "one step, AR 0.8": (0.8, WITH_PREDICTORS, ONE_STEP),
    "overlapping windows of 6, AR 0.8": (0.8, WITH_PREDICTORS, partial(ONE_STEP, assess=6)),
    "windows of 6 with a lag fed back, AR 0.8": (0.8, WITH_LAGS, partial(ONE_STEP, assess=6, skip=2)),
    "3 forward folds, AR 0.8": (0.8, WITH_PREDICTORS, partial(cv, k=3)),
}
HOLDOUT = "holdout, AR 0.8"


def draw(rng, rho, times=TIMES):
    """Both predictors and the noise are autoregressive, with a variance of 1."""
    a, b, noise = lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.normal(size=(3, BURN_IN + times)))[:, BURN_IN:]
    return pd.DataFrame({"t": range(times), "a": a, "b": b, "y": (a + b) / 2 + noise})


def records(name, rho, models, scheme, options):
    rows = []
    for i in range(options.data_sets):
        data = draw(np.random.default_rng([options.seed, crc32(name.encode()), i]), rho)
        result = scheme(models, data, time="t", metrics=["mse", "mae"])
        for interval in INTERVALS:
            rows += summary(result, interval=interval).head(2).assign(interval=interval).to_dict("records")
            rejects = compare(result, interval=interval).p_value[1] < 0.05
            rows.append({"metric": "compare rejects", "interval": interval, "rejects": rejects})
    table = pd.DataFrame(rows)
    truth = table.groupby("metric").estimate.transform("mean")
    hit = truth.between(table.conf_low, table.conf_high) | table.rejects.eq(True)
    return table.assign(hit=hit, width=table.conf_high - table.conf_low)


def holdout_records(rho, options):
    fresh = draw(np.random.default_rng(options.seed), rho, 50_000)
    for i in range(options.data_sets):
        data = draw(np.random.default_rng([options.seed, crc32(HOLDOUT.encode()), i]), rho)
        result = holdout(WITH_PREDICTORS[0], data, 60 / TIMES, time="t", metrics=["mse", "mae"])
        yield from hits(result, external(final_fit(result), fresh).iloc[0])


def main():
    options = arguments(__doc__)
    print("Percentages, naive → default")
    for name, setting in SETTINGS.items():
        if re.search(options.only, name):
            cells(name, records(name, *setting, options))
    if re.search(options.only, HOLDOUT):
        cells(HOLDOUT, holdout_records(0.8, options))


if __name__ == "__main__":
    main()
