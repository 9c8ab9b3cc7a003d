"""The baseline is what an intercept-only model gives on the same folds."""

import numpy as np
import pytest

import rvalid as rv
from rvalid.assess.baseline import baseline
from rvalid.figure_data.binning import binned_means
from rvalid.results.sources import held_out_of

DATA = rv.dataset("seasons").assign(decade=lambda data: data.year // 10)
SCHEMES = [
    lambda model: rv.cv(model, DATA, k=3, reps=2, groups="decade", seed=1),
    lambda model: rv.loocv(model, DATA),
    lambda model: rv.holdout(model, DATA[:50], test=DATA[50:]),
    lambda model: rv.bootstrap(model, DATA, times=5, seed=1),
]


def of(result):
    return baseline(held_out_of(result)[0], result._metrics)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(("response", "family"), [("storms", "poisson"), ("cbind(major, storms - major)", "binomial")])
def test_it_equals_the_model_with_no_predictors(scheme, response, family):
    found, empty = of(scheme(rv.glm(f"{response} ~ temp", family))), scheme(rv.glm(f"{response} ~ 1", family))
    assert found.pop("auc", 0.5) == 0.5
    np.testing.assert_allclose(
        list(found.values()), rv.summary(rv.predictions(empty), metrics=list(found)).estimate, rtol=1e-6
    )


def test_artefacts_of_leaving_one_out_are_not_shown():
    balanced = DATA.assign(late=DATA.year > DATA.year.median())
    found = of(rv.loocv(rv.glm("late ~ enso", rv.binomial), balanced, metrics=["auc", "average_precision", "accuracy"]))
    assert (found["auc"], found["average_precision"]) == (0.5, 0.5)
    assert np.isnan(found["accuracy"])


def test_out_of_bag_rows_average_the_means_of_the_trees_that_left_them_out():
    fit = rv.random_forest("storms ~ temp", DATA, ntree=30, seed=1)
    drawn, y = fit.estimator.estimators_samples_, DATA.storms.to_numpy()
    predicted = [np.mean([y[rows].mean() for rows in drawn if i not in rows]) for i in range(len(y))]
    assert of(rv.oob(fit))["mse"] == pytest.approx(np.mean((y - predicted) ** 2))


def test_binned_means_keep_ties_together():
    x = np.repeat([0.0, 1.0], [70, 30])
    assert np.array(binned_means(x, 2 * x + 1, 100)).tolist() == [[0, 1], [1, 3]]


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(
    ("formula", "family"),
    [("major ~ {} + offset(log(storms))", "poisson"), ("cbind(major, storms - major) ~ {} + offset(enso)", "binomial")],
)
def test_it_keeps_the_offset(scheme, formula, family):
    found, empty = of(scheme(rv.glm(formula.format("temp"), family))), scheme(rv.glm(formula.format("1"), family))
    np.testing.assert_allclose(
        list(found.values()), rv.summary(rv.predictions(empty), metrics=list(found)).estimate, rtol=1e-6
    )


def test_an_offsets_rate_is_weighted_as_the_metrics_are():
    found = of(rv.cv(rv.glm("major ~ temp + offset(log(storms))", "poisson"), DATA, seed=1, sampling_weights="decade"))
    empty = rv.glm("major ~ offset(log(storms))", "poisson", weights="decade")
    wanted = rv.summary(rv.cv(empty, DATA, seed=1, sampling_weights="decade"))
    np.testing.assert_allclose(list(found.values()), wanted.estimate, rtol=1e-6)


def test_an_offset_on_the_log_scale_comes_back_to_the_original():
    found, empty = (
        rv.cv(rv.original_scale(rv.lm(f"log(hurricanes) ~ {terms} + offset(log(storms))")), DATA, seed=1)
        for terms in ("temp", "1")
    )
    np.testing.assert_allclose(list(of(found).values()), rv.summary(empty).estimate)


def test_a_published_model_has_no_training_rows_to_give_one():
    paper = rv.published("storms ~ temp", {"(Intercept)": 10, "temp": 1})
    assert np.isnan(list(of(rv.external(paper, DATA)).values())).all()


@pytest.mark.parametrize("offset", ["", " + offset(log(temp))"])
def test_the_baseline_of_a_negative_binomial_has_its_own_theta(offset):
    counts = DATA.assign(storms=np.random.default_rng(1).negative_binomial(1, 0.1, len(DATA)))
    full, empty = (rv.cv(rv.glm_nb(f"storms ~ {terms}{offset}"), counts, k=3, seed=1) for terms in ("enso", "1"))
    assert of(full)["log_loss"] == pytest.approx(rv.summary(empty, metrics="log_loss").estimate.item())
