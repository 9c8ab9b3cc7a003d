"""The bias of each way to treat gaps, and how often its 95% interval holds the true slope.

Usage: python tests/benchmarks/imputation.py [DATA_SETS], by default 200 for each row. Every data set has its own seed.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

from rvalid import RvalidWarning, binomial, glm, impute, lm, tidy

TERMS = ["x", "armtreated"]
MODELS = {"lm": lm("y ~ x + z + arm"), "logistic": glm("y ~ x + z + arm", binomial)}
METHODS = {"complete rows": None, "median": {}, "regression": {"method": "regression"}, "m=5": {"m": 5}}
ROWS = [("logistic", "m=5"), ("lm", "m=5"), ("lm", "regression"), ("lm", "median"), ("lm", "complete rows")]


def simulate(seed, binary, n=300):
    """Both slopes are 1. About a third of x and a quarter of arm are missing, at random given y and z."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=n)
    x = 0.6 * z + 0.8 * rng.normal(size=n)
    treated = rng.random(n) < expit(z)
    eta = x + 0.5 * z + treated - 0.5
    y = (rng.random(n) < expit(eta)).astype(float) if binary else eta + rng.normal(size=n)
    high = (y - y.mean()) / y.std()
    data = pd.DataFrame({"y": y, "x": x, "z": z, "arm": np.where(treated, "treated", "control")})
    data["x"] = data.x.mask(rng.random(n) < expit(1.5 * high - 0.5 * z - 1))
    data["arm"] = data.arm.mask(rng.random(n) < expit(z - high - 1.3))
    return data


def slopes(name, options, seed):
    data = simulate(seed, name == "logistic")
    fit = MODELS[name].fit(data) if options is None else impute(MODELS[name], seed=seed, data=data, **options)
    return tidy(fit, conf_int=True).set_index("term").loc[TERMS]


if __name__ == "__main__":
    data_sets = int(sys.argv[1]) if sys.argv[1:] else 200
    warnings.simplefilter("ignore", RvalidWarning)
    print("| model | gaps | mean slope of x | its coverage | mean effect of arm | its coverage |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name, method in ROWS:
        found = pd.concat([slopes(name, METHODS[method], seed) for seed in range(data_sets)])
        found["covers"] = (found.conf_low < 1) & (found.conf_high > 1)
        coverage = [
            "no interval" if found.conf_low.isna().all() else f"{found.covers[term].mean():.0%}" for term in TERMS
        ]
        cells = [f"{found.estimate[term].mean():.2f} | {share}" for term, share in zip(TERMS, coverage, strict=True)]
        print(f"| {name} | {method} | {' | '.join(cells)} |", flush=True)
