import numpy as np
import pytest

from rvalid import *
from tests.reference import SAMPLE, same


def test_a_bootstrap_gives_the_spread_of_the_resamples_coefficients():
    result = bootstrap(glm("sick ~ u", binomial), SAMPLE, times=60, seed=1)
    slopes = coef(result).query("term == 'u'").estimate
    whole = coef(glm("sick ~ u", binomial, SAMPLE))["u"]
    row = tidy(result, level=0.9).iloc[1]
    same(row["estimate":], [whole, slopes.mean() - whole, slopes.std(), *np.quantile(slopes, [0.05, 0.95])], 1e-6)
    same(tidy(result, level=0.9, exponentiate=True).conf_low[1], np.exp(row.conf_low))
    assert list(confint(result)) == ["model", "term", "conf_low", "conf_high"]


def test_a_coefficient_that_some_resamples_lack_warns():
    data = SAMPLE.assign(rare=np.arange(70) == 3)
    with pytest.warns(RvalidWarning, match="aliased"):
        result = bootstrap(lm("y ~ u + rare"), data, times=20, seed=1)
    with pytest.warns(RvalidWarning, match="Not every resample estimated 'rareTRUE'"):
        tidy(result)


def test_the_folds_of_cv_give_no_intervals():
    with pytest.raises(RvalidError, match=r"tidy\(final_fit\(result\)\)"):
        tidy(cv(lm("y ~ u"), SAMPLE, seed=1))


def test_a_mixed_models_intervals_need_whole_clusters():
    result = bootstrap(lmer("mpg ~ weight + (1 | year)"), dataset("auto"), times=2, seed=1)
    with pytest.warns(RvalidWarning, match="leave out the variation between clusters"):
        tidy(result)
