import numpy as np
import pandas as pd
import pytest

from rvalid import *
from tests.reference import same

pytestmark = pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")

ROW = np.arange(120)
ALL = pd.DataFrame({"y": np.random.default_rng(1).integers(3, size=120), "a": ROW % 2, "b": ROW // 60, "g": ROW % 7})
SEEN = ALL[ALL.a + ALL.b < 2]


@pytest.mark.parametrize(("model", "more"), [(lm, ""), (glm_nb, ""), (multinom, ""), (polr, ""), (lmer, " + (1 | g)")])
def test_only_a_combination_that_was_never_seen_is_refused(model, more):
    fit, additive = (model(f"y ~ factor(a) {operator} factor(b){more}", SEEN) for operator in "*+")
    same(predict(fit, SEEN, type="response"), predict(additive, SEEN, type="response"), 1e-6)
    with pytest.raises(RvalidError, match=r"cannot predict 30 new rows.*'factor\(a\)1:factor\(b\)1'"):
        predict(fit, ALL)
