from functools import partial

import numpy as np
from timing import Row, simulate

from rvalid import binomial, cv, gam, glm, regsubsets

MEGABYTES_FOR_EACH_ROW = 0.0015
"""Some six copies of a row's 28 columns. A matrix of rows by knots would take ten times as much."""


def additive(n):
    """The peer has as many columns, and no smoothing to choose."""
    frame = simulate(n, 3, binary=True)[2]
    smooth = partial(gam, "y ~ s(x0) + s(x1) + s(x2)", binomial, frame, method="REML")
    return smooth, partial(glm, "y ~ ns(x0, 9) + ns(x1, 9) + ns(x2, 9)", binomial, frame)


def subsets(n, p):
    frame = simulate(n, p, binary=False)[2]
    run = partial(cv, regsubsets("y ~ .", nvmax=p), frame, folds=np.arange(n) % 10)
    return run, partial(run, method="refit")


ROWS = [
    *(
        Row(f"logistic gam, {n:,} × 3", "a `glm` of splines", partial(additive, n), None, n * MEGABYTES_FOR_EACH_ROW)
        for n in (25_000, 100_000)
    ),
    Row("best subsets, 10-fold, 500 × 20", "refitting", partial(subsets, 500, 20), floor=1.5),
]
