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


@pytest.mark.filterwarnings("ignore:.*aliased")
@pytest.mark.parametrize(("rare", "withheld"), [("z", ["sitez"]), ("a", ["(Intercept)", "sitem", "siten"])])
def test_a_coefficient_that_many_resamples_lack_has_no_interval(rare, withheld):
    data = SAMPLE.assign(site=[rare, *["m", "n", "n"] * 23])
    result = bootstrap(lm("y ~ u + site"), data, times=20, seed=1)
    with pytest.warns(RvalidWarning, match="have no interval"):
        table = tidy(result)
    assert table.term[table.conf_low.isna()].tolist() == withheld
    assert table.estimate.notna().all()


def test_a_term_that_was_not_selected_counts_as_zero():
    data = SAMPLE.assign(y=SAMPLE.u + 0.1 * SAMPLE.v / SAMPLE.v.std() + np.random.default_rng(1).normal(size=70))
    result = bootstrap(step(lm("y ~ u + v")), data, times=20, seed=1)
    selected = coef(result).query("term == 'v'").estimate
    assert 0 < len(selected) < 20
    assert tidy(result).query("term == 'v'").std_error.item() == pytest.approx(
        np.std([*selected, *[0] * (20 - len(selected))], ddof=1)
    )


def test_the_folds_of_cv_give_no_intervals():
    with pytest.raises(RvalidError, match=r"tidy\(final_fit\(result\)\)"):
        tidy(cv(lm("y ~ u"), SAMPLE, seed=1))


def test_a_mixed_model_is_bootstrapped_by_its_clusters():
    model, cars = lmer("mpg ~ weight + (1 | year)"), dataset("auto")
    assert tidy(bootstrap(model, cars, times=3, seed=1)).equals(tidy(bootstrap(model, cars, 3, seed=1, groups="year")))
