"""With levels that some folds lack, the shortcuts still give what refitting gives."""

import numpy as np
import pandas as pd
import pytest

from rvalid import *
from tests.reference import same

pytestmark = pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")


def simulate(seed, n=90):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.normal(size=n), "f": rng.choice(list("bcd"), n), "count": 1 + rng.poisson(4, n)})
    data.loc[:2, "f"] = ["a", "e", "e"]
    declared = pd.Categorical(data.f, list("abcdez"), ordered=True)
    return data.assign(y=data.x + rng.normal(size=n), declared=declared, wide=pd.Categorical(np.arange(n) % 50))


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize(
    "model",
    [lm("y ~ f * x"), lm("y ~ 0 + declared + ns(x, 2)"), lm("y ~ x + wide"), glm("count ~ f + poly(x, 2)", poisson)],
)
def test_folds_and_resamples_agree_with_refitting(model, seed):
    for scheme, count in ((cv, {"k": 5}), (bootstrap, {"times": 6})):
        quick, slow = (scheme(model, simulate(seed), seed=seed, method=way, **count) for way in ("auto", "refit"))
        same(predictions(quick).predicted, predictions(slow).predicted, 1e-7)
