import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor

from rvalid import *
from tests.reference import AUTO, SAMPLE, STORMS, metric, same

DEGREES = {d: lm(f"mpg ~ poly(horsepower, {d})") for d in range(1, 8)}


def chosen(fit):
    return tuning(fit).query("chosen").candidate.item()


def test_the_table_is_the_candidates_own_cross_validation():
    fit = tune(DEGREES, seed=3).fit(AUTO)
    table = summary(cv(DEGREES, AUTO, seed=3), metrics="mse", interval="naive")
    same(tuning(fit)[["estimate", "std_error"]], table[["estimate", "std_error"]])
    assert chosen(fit) == table.model[table.estimate.idxmin()]
    assert coef(fit).equals(coef(DEGREES[chosen(fit)].fit(AUTO)))
    assert tidy(fit).p_value.isna().all()


@pytest.mark.parametrize(
    ("make", "formula", "measure"),
    [
        (coxph, "Surv(y, sick) ~ poly(u, d)", "brier"),
        (multinom, "site ~ poly(u, d)", "log_loss"),
        (polr, "dose ~ poly(u, d)", "log_loss"),
        (glm_nb, "I(visits * m) ~ poly(u, d)", "log_loss"),
        (lmer, "y ~ poly(u, d) + (1 | site)", "mse"),
    ],
)
@pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")
def test_each_kind_of_model_is_tuned_by_its_own_metric(make, formula, measure):
    table = tuning(tune(make(formula), {"d": [1, 2]}, k=2, seed=1, data=SAMPLE))
    result = cv({d: make(formula, env={"d": d}) for d in (1, 2)}, SAMPLE, k=2, seed=1)
    assert set(table.metric) == {measure}
    same(table.estimate, summary(result, metrics=measure).estimate, 1e-5)


@pytest.mark.parametrize(
    ("model", "name", "simplest_first"),
    [
        (learner("mpg ~ scale(weight) + scale(year)", Ridge()), "alpha", [3000, 10, 1, 0.1]),
        (learner("mpg ~ weight", KNeighborsRegressor()), "n_neighbors", [250, 40, 20, 10]),
        (glmnet("mpg ~ weight + year"), "s", [5, 0.1, 0.01, 0.001]),
        (lm("mpg ~ poly(horsepower, d)"), "d", [1, 2, 5, 8]),
    ],
    ids=range(4),
)
def test_one_standard_error_ignores_the_order_of_the_grid(model, name, simplest_first):
    for order in ([0, 1, 2, 3], [3, 2, 1, 0], [2, 0, 3, 1]):
        table = tuning(tune(model, {name: [simplest_first[i] for i in order]}, rule="1se", k=3, seed=1, data=AUTO))
        best = table.loc[table.estimate.idxmin()]
        close = set(table[name][table.estimate <= best.estimate + best.std_error])
        assert 1 < len(close) < 4
        assert table.query("chosen")[name].item() == next(value for value in simplest_first if value in close)


def test_one_standard_error_takes_the_simplest_that_is_close():
    assert [chosen(tune(DEGREES, k="loo", rule=rule, data=AUTO)) for rule in ("best", "1se")] == [7, 2]


@pytest.mark.parametrize(
    "measure", ["r_squared", "mae", lambda a, p: np.abs(a - p).mean(), lambda a, p: np.corrcoef(a, p)[0, 1]]
)
def test_each_metric_knows_its_direction(measure):
    models = {"poor": lm("mpg ~ acceleration"), "good": lm("mpg ~ weight"), "worse": lm("mpg ~ I(cylinders == 5)")}
    assert chosen(tune(models, metric=measure, seed=1, data=AUTO)) == "good"


def test_a_grid_varies_arguments_estimator_parameters_and_names_in_the_formula():
    model = learner("mpg ~ poly(horsepower, d)", Ridge())
    table = tuning(tune(model, {"d": [1, 2], "alpha": np.array([100, 0.01])}, k=3, seed=1, data=AUTO))
    assert table.candidate.tolist() == ["d=1, alpha=100.0", "d=1, alpha=0.01", "d=2, alpha=100.0", "d=2, alpha=0.01"]
    assert table.query("chosen")[["d", "alpha"]].iloc[0].tolist() == [2, 0.01]
    forest = random_forest("y ~ u + v", ntree=3, seed=1)
    tuned = tune(forest, pd.DataFrame({"mtry": [2], "nodesize": [9]}), k=2, data=SAMPLE)
    same(predict(tuned, SAMPLE), predict(update(forest, mtry=2, nodesize=9, data=SAMPLE), SAMPLE))


def test_nested_cross_validation_tunes_within_each_outer_fold():
    model = tune(DEGREES, k="loo")
    result = cv(model, AUTO, k=3, seed=4)
    for fold, rows in predictions(result).groupby("fold"):
        fit = model.fit(AUTO.drop(rows.row))
        same(rows.predicted, predict(fit, AUTO.loc[rows.row]))
        assert (
            result.chosen[fold - 1] == chosen(fit) == tuning(result).query("chosen and fold == @fold").candidate.item()
        )


def test_held_out_responses_change_no_choice_and_no_prediction():
    before = holdout(tune(DEGREES), AUTO, seed=1)
    changed = AUTO.assign(mpg=AUTO.mpg.mask(AUTO.index.isin(predictions(before).row), AUTO.horsepower))
    after = holdout(tune(DEGREES), changed, seed=1)
    assert tuning(after).equals(tuning(before))
    assert predictions(after).predicted.equals(predictions(before).predicted)
    assert tuning(final_fit(before)).estimate.equals(tuning(before).estimate)


def test_picking_among_noise_looks_good_only_without_nesting():
    inner, outer = [], []
    for seed in range(6):
        data = pd.DataFrame(np.random.default_rng(seed).normal(size=(40, 25))).add_prefix("x").assign(y=[0, 1] * 20)
        model = tune([lm(f"y ~ x{i}") for i in range(25)], k=4, metric="auc", strata="y", seed=1)
        inner.append(tuning(model.fit(data)).estimate.max())
        outer.append(metric(cv(model, data, k=4, strata="y", seed=1), "auc").estimate)
    assert np.mean(inner) > 0.66
    assert abs(np.mean(outer) - 0.5) < 0.08


def inner_folds(run):
    """The training and test values of the one predictor, in each inner fold and in the outer fits."""
    seen = []

    class Spy(LinearRegression):
        def fit(self, x, y):
            self.trained_ = set(x.iloc[:, 0])
            return super().fit(x, y)

        def predict(self, x):
            seen.append((self.trained_, set(x.iloc[:, 0])))
            return super().predict(x)

    run(lambda **options: tune([learner("temp ~ year", Spy())], k=3, **options))
    return seen


def test_inner_folds_keep_to_the_outer_groups_and_time_unless_told_otherwise():
    assert not any(a & b for a, b in inner_folds(lambda t: cv(t(), STORMS, k=2, groups="year", seed=1)))
    assert any(a & b for a, b in inner_folds(lambda t: cv(t(groups=False), STORMS, k=2, groups="year", seed=1)))
    assert all(max(a) < min(b) for a, b in inner_folds(lambda t: holdout(t(), STORMS, time="year")))
    assert not any(a & b for a, b in inner_folds(lambda t: t(groups="year").fit(STORMS)))


def test_inner_folds_keep_the_bootstraps_copies_of_a_row_together():
    seen = inner_folds(lambda t: bootstrap(t(), dataset("seasons"), 1, seed=1))
    assert len(seen) == 4
    assert not any(a & b for a, b in seen[:3])


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        (random_forest("y ~ u"), {"grid": {"mtri": [1]}}, "Did you mean 'mtry'"),
        (lm("y ~ poly(u, m)"), {"grid": {"m": [1, 2]}}, "a column of that name hides it"),
        (lm("y ~ u"), {"grid": {"u": range(10**6)}}, "1,000,000 candidates"),
        ([lm("y ~ u"), lm("y ~ v")], {"grid": {"a": [1]}}, "either several models or a grid"),
        ([lm("y ~ u"), lm("log(y) ~ u")], {}, "same response"),
        ([lm("y ~ u")], {"k": 100}, "inner folds"),
        ([learner("y ~ u", KNeighborsRegressor(69))], {"seed": 1}, "In inner fold 1"),
        ([lm("y ~ u")], {"metric": lambda a, p: 1}, "maximize="),
        (
            [lm("y ~ u")],
            {"metric": lambda a, p: np.nan if len(a) < 9 else 1, "maximize": True, "rule": "1se"},
            "has none",
        ),
        (
            [glm("cbind(wins, trials - wins) ~ u", binomial), glm("I(wins / trials) ~ u", binomial, weights="trials")],
            {},
            "same way",
        ),
    ],
    ids=range(10),
)
def test_refusals(models, options, message):
    with pytest.raises(RvalidError, match=message):
        tune(models, **options).fit(SAMPLE)


def test_the_inner_folds_use_the_runs_threshold():
    models = [glm("sick ~ u", binomial), glm("sick ~ v", binomial)]
    inherited = holdout(tune(models, metric="f1"), SAMPLE, seed=1, threshold=0.1)
    assert tuning(inherited).equals(tuning(holdout(tune(models, metric="f1", threshold=0.1), SAMPLE, seed=1)))


def test_candidates_of_different_families_are_judged_by_mse_in_any_order():
    models = [glm("visits ~ u", poisson), lm("visits ~ v")]
    assert {tuning(tune(order, data=SAMPLE)).metric[0] for order in (models, models[::-1])} == {"mse"}


def test_an_unseeded_fit_records_its_seed():
    fit = tune(DEGREES, data=AUTO)
    assert tuning(fit).equals(tuning(tune(DEGREES, seed=fit.seed, data=AUTO)))
    assert DEGREES[1].fit(AUTO).seed is None


def test_a_frequency_table_is_refused_as_in_cv():
    models = [glm(formula, binomial, weights="trials") for formula in ("sick ~ u", "sick ~ v")]
    with pytest.raises(RvalidError, match="may count cases"):
        tune(models, data=SAMPLE)


def test_several_horizons_are_tuned_by_their_mean_score():
    def estimates(horizon):
        model = coxph("Surv(years, died) ~ poly(age, d)", horizon=horizon)
        return tuning(tune(model, {"d": [2, 1]}, k=3, seed=1, rule="1se", data=dataset("patients"))).estimate

    same(estimates([1, 3]), (estimates(1) + estimates(3)) / 2)


def test_opposite_errors_at_two_horizons_do_not_cancel():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"time": rng.exponential(size=3000), "status": 1, "x": rng.normal(size=3000)})
    true_risks = 1 - np.exp([-0.3, -1])

    def with_ratios(ratios):
        survival = list(1 - true_risks / ratios)
        return published("Surv(time, status) ~ x", {"x": 0}, horizon=[0.3, 1], baseline_survival=survival)

    models = {"cancelling": with_ratios([0.7, 1.3]), "close": with_ratios([1.1, 1.1])}
    assert chosen(tune(models, metric="oe_ratio", k=3, seed=1, data=data)) == "close"


def test_a_frozen_estimator_is_no_candidate():
    frozen = FrozenEstimator(LinearRegression().fit(SAMPLE[["u"]], SAMPLE.y))
    with pytest.raises(RvalidError, match="frozen estimator"):
        tune([learner("y ~ u", frozen), lm("y ~ v")], data=SAMPLE)
