"""Speed rows for mixed models."""

import numpy as np
import pandas as pd
from timing import Row

from rvalid import *


def schools(n=7_000, levels=160):
    rng = np.random.default_rng(1)
    school, x, z = rng.integers(levels, size=n), rng.normal(size=n), rng.normal(size=n)
    intercepts, slopes = rng.normal(size=(2, levels))
    y = x + 0.5 * z + intercepts[school] + 0.5 * slopes[school] * x + 2 * rng.normal(size=n)
    return pd.DataFrame({"y": y, "x": x, "z": z, "school": school})


def ratings(n=75_000, raters=3_000, items=1_200):
    rng = np.random.default_rng(1)
    rater, item, x = rng.integers(raters, size=n), rng.integers(items, size=n), rng.normal(size=n)
    y = x + 0.4 * rng.normal(size=raters)[rater] + 0.6 * rng.normal(size=items)[item] + rng.normal(size=n)
    return pd.DataFrame({"y": y, "x": x, "rater": rater, "item": item})


def random_slope():
    from statsmodels.formula.api import mixedlm

    data = schools()
    folds = np.arange(len(data)) % 10

    def loop():
        for fold in range(10):
            train, test = data[folds != fold], data[folds == fold]
            fit = mixedlm("y ~ x + z", train, groups="school", re_formula="~x").fit(method="lbfgs")
            modes = pd.DataFrame(fit.random_effects).T.loc[test.school].to_numpy()
            _ = fit.predict(test) + modes[:, 0] + modes[:, 1] * test.x

    return lambda: cv(lmer("y ~ x + z + (x | school)"), data, folds=folds), loop


def crossed():
    """MixedLM holds crossed factors densely, so the peer only solves for the effects, given the true variances."""
    from scipy import sparse
    from scipy.sparse.linalg import spsolve

    data = ratings()
    rows = np.arange(len(data))

    def solve_once():
        dummies = [sparse.csr_array((np.ones(len(data)), (rows, data[name]))) for name in ("rater", "item")]
        design = sparse.hstack([*dummies, sparse.csr_array(np.column_stack([np.ones(len(data)), data.x]))])
        penalties = np.repeat([1 / 0.4**2, 1 / 0.6**2, 0], [dummies[0].shape[1], dummies[1].shape[1], 2])
        return spsolve((design.T @ design + sparse.diags_array(penalties)).tocsc(), design.T @ data.y, "MMD_AT_PLUS_A")

    return lambda: lmer("y ~ x + (1 | rater) + (1 | item)", data), solve_once


ROWS = [
    Row("`lmer`, random slope, 10-fold, 7,000 rows in 160 groups", "a `MixedLM` loop", random_slope, floor=2),
    Row(
        "`lmer`, one fit, 75,000 rows in 3,000 × 1,200 crossed levels",
        "one `spsolve` at known variances",
        crossed,
        most_megabytes=1_000,
    ),
]
