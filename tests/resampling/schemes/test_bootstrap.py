import tracemalloc

import numpy as np
import pandas as pd
import pytest

from rvalid import *
from tests.reference import SAMPLE, R, metric, same


def test_each_resample_is_fitted_on_its_draws_and_scored_on_the_rest():
    few = SAMPLE.head(23)
    result = bootstrap(lm("y ~ u"), few, 2, seed=9)
    for fold, counts in enumerate(R["folds"]["bootstrap"], 1):
        fit, left_out = lm("y ~ u", few.loc[few.index.repeat(counts)]), few[np.equal(counts, 0)]
        same(coef(result).query(f"fold == {fold}").estimate, coef(fit))
        same(predictions(result).query(f"fold == {fold}").predicted, predict(fit, left_out))


def test_failed_resamples_are_counted_everywhere():
    data = SAMPLE.assign(site=SAMPLE.site.mask(SAMPLE.index == 0, "west"))
    lacking = predictions(bootstrap(lm("y ~ u"), data, 30, seed=1)).row.eq(0).sum()
    with pytest.warns(RvalidWarning, match=f"{lacking} of 30 resamples failed.*'west'"):
        result = bootstrap(lm("y ~ as.numeric(factor(site))"), data, 30, seed=1, errors="skip")
    assert f"Failed in whole or part: {lacking} folds" in repr(result)
    assert optimism(result, metrics="mse")[["resamples", "failed"]].iloc[0].tolist() == [30 - lacking, lacking]
    with pytest.raises(RvalidError, match="'west'"):
        bootstrap(lm("y ~ as.numeric(factor(site))"), data, 30, seed=1)


def test_a_rare_level_costs_no_model_any_row():
    data = SAMPLE.assign(site=SAMPLE.site.mask(SAMPLE.index == 0, "west"))
    together = bootstrap({"a": lm("y ~ u"), "b": lm("y ~ u + site")}, data, 30, seed=1)
    alone = bootstrap(lm("y ~ u"), data, 30, seed=1)
    same(together.query("model == 'a'").mse, alone.mse)
    assert f"In {predictions(alone).row.eq(0).sum()} of {alone.n_test.sum()} predictions, a level of" in repr(together)


def test_oob_has_a_row_for_each_tree_and_both_errors():
    result = oob(random_forest("y ~ u + v", ntree=40), SAMPLE, seed=1)
    errors = metric(result, "mse")
    assert (result.fold.tolist(), set(result.n_train)) == (list(range(1, 41)), {70})
    same([errors.estimate, errors.fold_mean], [(residuals(result).residual ** 2).mean(), result.mse.mean()])
    assert f"Out of bag: {result.n_test.mean() / 70:.1%} of rows on average; (1 - 1/n)^n = 36.5%" in repr(result)
    assert predictions(result).predicted.tolist() == predict(final_fit(result)).tolist()


def test_a_rows_own_response_never_reaches_its_out_of_bag_prediction():
    changed = SAMPLE.assign(y=SAMPLE.y.mask(SAMPLE.index == 5, 1000))
    before, after = (
        predictions(oob(random_forest("y ~ u + site", ntree=30), d, seed=1)).predicted for d in (SAMPLE, changed)
    )
    assert before[5] == after[5]
    assert not before.equals(after)


def test_oob_points_other_models_to_the_bootstrap():
    with pytest.raises(RvalidError, match="use bootstrap"):
        oob(lm("y ~ u"), SAMPLE)


def test_a_bootstrap_too_large_to_pool_pools_its_first_resamples(monkeypatch):
    models = {"u": glm("sick ~ u", binomial), "both": glm("sick ~ u + v", binomial)}
    whole, first = (bootstrap(models, SAMPLE, times, seed=1) for times in (9, 4))
    monkeypatch.setattr("rvalid.resampling.schemes.bootstrap._MOST_POOLED", first.n_test.sum() // 2 + 1)
    with pytest.warns(RvalidWarning, match="use the first 4 resamples"):
        result = bootstrap(models, SAMPLE, 9, seed=1)
    pd.testing.assert_frame_equal(pd.DataFrame(result), pd.DataFrame(whole))
    pd.testing.assert_frame_equal(predictions(result), predictions(first))
    same(optimism(result).oob, optimism(first).oob)
    same(optimism(result).corrected, optimism(whole).corrected)
    assert "those of the first 4 resamples" in repr(result)


def test_batches_change_no_figure(monkeypatch):
    """Some resamples fail whole, and so fill a batch."""
    data = SAMPLE.assign(rare=np.where(SAMPLE.index == 0, "z", SAMPLE.site))

    def figures():
        with pytest.warns(RvalidWarning, match="failed"):
            result = bootstrap(lm("y ~ u + as.numeric(factor(rare))"), data, 8, seed=1, errors="skip")
        return pd.DataFrame(result), optimism(result)

    wanted = figures()
    for name in (
        "results.validation._SCORED_AT_ONCE",
        "resampling.all_rows._SCORED_AT_ONCE",
        "responses.ties._AT_ONCE",
        "resampling.schemes.bootstrap._MOST_KEPT",
    ):
        monkeypatch.setattr(f"rvalid.{name}", 7)
    for found, table in zip(figures(), wanted, strict=True):
        pd.testing.assert_frame_equal(found, table)


def test_memory_is_little_more_than_the_predictions_that_are_kept():
    rng = np.random.default_rng(1)
    data = {"x": rng.normal(size=50_000), "y": rng.normal(size=50_000)}
    tracemalloc.start()
    result = bootstrap(lm("y ~ x"), data, 100, seed=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 35 * result.n_test.sum()
