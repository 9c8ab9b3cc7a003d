import numpy as np
import pandas as pd
import pytest

from rvalid import *

RANDOM = np.random.default_rng(7)
N = 1500
Z = RANDOM.normal(size=N)
X = 0.4 * Z + RANDOM.normal(size=N)
LIFE = RANDOM.exponential(size=N) / np.exp(0.5 * X * Z)
WHOLE = pd.DataFrame(
    {
        "x": X,
        "z": Z,
        "side": np.where(X > 0, "right", "left"),
        "product": X + X * Z + RANDOM.normal(size=N),
        "curve": X + 0.5 * X**2 + RANDOM.normal(size=N),
        "by_side": 1.5 * (X > 0) * Z + RANDOM.normal(size=N),
        "sick": X * Z + RANDOM.logistic(size=N) > 0,
        "grade": np.digitize(X * Z + RANDOM.logistic(size=N), [-1, 1]),
        "time": np.minimum(LIFE, 2),
        "died": LIFE < 2,
    }
)
IS_LOST = RANDOM.random(N) < 0.35
HOLED = WHOLE.assign(x=WHOLE.x.mask(IS_LOST), side=WHOLE.side.mask(IS_LOST))


@pytest.mark.parametrize(
    ("model", "term"),
    [
        (lm("product ~ x * z"), "x:z"),
        (lm("curve ~ x + I(x^2)"), "I(x^2)"),
        (lm("by_side ~ side * z"), "sideright:z"),
        (glm("sick ~ x * z", binomial), "x:z"),
        (polr("factor(grade) ~ x * z"), "x:z"),
        (coxph("Surv(time, died) ~ x * z"), "x:z"),
    ],
    ids=str,
)
def test_an_interaction_or_a_curve_keeps_its_size(model, term):
    """Imputing by main effects alone loses about a third of it."""
    pooled = coef(impute(model, m=4, seed=1, data=HOLED))[term]
    assert pooled == pytest.approx(coef(model.fit(WHOLE))[term], rel=0.12)


def test_a_smooth_keeps_its_bend():
    model, places = gam("curve ~ s(x, k = 5)"), {"x": [-2, 0, 2]}
    pooled, whole = (
        predict(fit, places) @ [1, -2, 1] for fit in (impute(model, m=4, seed=1, data=HOLED), model.fit(WHOLE))
    )
    assert pooled == pytest.approx(whole, rel=0.12)
