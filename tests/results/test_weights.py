import numpy as np
import pandas as pd
import pytest

from rvalid import *
from tests.reference import SAMPLE, same

COUNTS = pd.DataFrame({"g": list("aabbcc") * 2, "y": [0, 1] * 6, "n": [90, 10, 50, 50, 20, 80] * 2})
WEIGHTED = glm("y ~ g", binomial, weights="n")


@pytest.mark.parametrize(
    "score",
    [
        lambda: auc(WEIGHTED.fit(COUNTS)),
        lambda: cv(WEIGHTED, COUNTS, folds=COUNTS.index // 6),
        lambda: bootstrap(glm("y ~ g", poisson, weights="n"), COUNTS),
        lambda: loocv(multinom("g ~ y", weights="n"), COUNTS),
        lambda: external(WEIGHTED.fit(COUNTS[:6]), COUNTS[6:].assign(n=COUNTS.n + 1)),
        lambda: holdout(WEIGHTED, COUNTS[:6], test=COUNTS[6:].assign(n=COUNTS.n + 1)),
    ],
)
def test_weights_that_may_count_cases_are_refused(score):
    with pytest.raises(RvalidError, match=r"repeat .* sampling_weights=1"):
        score()


def test_such_weights_still_allow_residuals_and_scoring_each_row_once():
    assert len(residuals(WEIGHTED.fit(COUNTS))) == 12
    once = cv(WEIGHTED, COUNTS, folds=COUNTS.index // 6, sampling_weights=1)
    assert once.brier.tolist() == pytest.approx([(0.41 + 0.25 + 0.34) / 3] * 2)


def test_a_fit_to_a_frequency_table_is_scored_on_single_cases_with_no_apparent_value():
    cases = COUNTS.loc[COUNTS.index.repeat(COUNTS.n), ["g", "y"]].reset_index(drop=True)
    with pytest.warns(RvalidWarning, match="no apparent value"):
        table = summary(external(WEIGHTED.fit(COUNTS), cases), metrics="brier")
    assert table.estimate.item() == pytest.approx((0.09 + 0.25 + 0.16) / 3)
    assert table.apparent.isna().all()


def test_the_remedies_for_weights_agree():
    weighted = cv(WEIGHTED, COUNTS, folds=COUNTS.index // 6, sampling_weights="n")
    long = COUNTS.loc[COUNTS.index.repeat(COUNTS.n)]
    repeated = cv(glm("y ~ g", binomial), long, folds=long.index // 6)
    same(auc(weighted).estimate, auc(repeated).estimate)


def test_other_weights_are_remarked_on_in_print():
    assert "weights enter its fit but not the metrics" in repr(cv(lm("y ~ u", weights="trials"), SAMPLE, seed=1))
    assert "weights" not in repr(cv(lm("y ~ u", weights=np.full(70, 2)), SAMPLE, seed=1))
