import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from statsmodels.stats.meta_analysis import combine_effects

from rvalid import *


def centres(sizes, seed, mean=-1.5):
    """A perfect model in every centre, so that nothing truly varies."""
    rng = np.random.default_rng(seed)
    risk = expit(rng.normal(mean, 1, sum(sizes)))
    site = np.repeat(np.arange(len(sizes)), sizes)
    return pd.DataFrame({"actual": rng.binomial(1, risk), "predicted": risk, "site": site})


def test_slopes_are_pooled_with_the_errors_of_their_regressions():
    table = centres([80, 80, 80, 25], 1)
    fits = [
        sm.Logit(each.actual, sm.add_constant(logit(each.predicted))).fit(disp=0) for _, each in table.groupby("site")
    ]
    slopes, errors = np.transpose([(fit.params.iloc[1], fit.bse.iloc[1]) for fit in fits])
    wanted = combine_effects(slopes, errors**2, method_re="pm", use_t=True)
    found = heterogeneity(table, by="site", metric="calibration_slope").iloc[0]
    assert [found.estimate, found.conf_low] == pytest.approx([wanted.mean_effect_re, wanted.conf_int()[3][0]], 1e-5)


@pytest.mark.parametrize("metric", ["auc", "oe_ratio", "specificity", "brier"])
def test_a_centre_with_a_perfect_score_or_one_event_is_kept(metric):
    table = centres([80, 80, 80, 30, 20], 2)
    table["actual"] = table.actual.mask(table.site == 3, 1 * (table.predicted > 0.3))
    table["actual"] = table.actual.mask(table.site == 4, 1 * (table.index == len(table) - 1))
    assert heterogeneity(table, by="site", metric=metric).subgroups.item() == 5


def test_a_centre_with_no_event_has_an_oe_ratio_but_no_auc():
    table = centres([80, 80, 20], 3)
    table["actual"] = table.actual.mask(table.site == 2, 0)
    with pytest.warns(RvalidWarning, match="'auc' does not exist where site is 2"):
        assert heterogeneity(table, by="site", metric=["auc", "oe_ratio"]).subgroups.tolist() == [2, 3]


@pytest.mark.filterwarnings("ignore:.*does not exist")
def test_small_centres_invent_no_heterogeneity():
    metrics = ["auc", "calibration_slope", "oe_ratio", "brier"]
    found = pd.concat(
        heterogeneity(centres([100] * 3 + [15] * 5, seed), by="site", metric=metrics) for seed in range(20)
    )
    assert (found.groupby("metric").i2.mean() < 25).all()


def test_two_subgroups_predict_no_third():
    table = heterogeneity(centres([200, 200], 1), by="site", metric="auc")
    assert table[["pred_low", "pred_high"]].isna().all(axis=None)
    assert "Two subgroups say nothing of a third" in str(table)


@pytest.mark.parametrize(
    ("count", "change", "options", "is_pooled"),
    [
        (2, lambda table: predictions(table, groups="site"), {}, False),
        (3, lambda table: predictions(table, groups="site"), {}, True),
        (4, lambda table: table, {}, False),
        (4, lambda table: table, {"pool": True}, True),
        (5, lambda table: table, {}, True),
        (5, lambda table: table, {"pool": False}, False),
        (5, lambda table: table.assign(site=pd.cut(table.site, 5)), {}, False),
    ],
)
def test_a_forest_plot_pools_only_a_sample_of_centres(count, change, options, is_pooled):
    ax = plot_subgroups(change(centres([80] * count, 1)), by="site", **options)
    assert ("Pooled" in [label.get_text() for label in ax.get_yticklabels()]) == is_pooled
