import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rvalid import *
from tests.reference import SAMPLE, same

DATA = SAMPLE.assign(w=1.5 + SAMPLE.index % 3, size=np.exp(SAMPLE.y / SAMPLE.y.std() / 2))
DATA["spread"] = np.random.default_rng(1).negative_binomial(
    1.5, 1.5 / (1.5 + np.exp(1.5 + 0.2 * DATA.u / DATA.u.std()))
)
RANGE = ["coverage", "interval_width"]


def reopened(result):
    return pd.read_csv(io.StringIO(predictions(result).to_csv(index=False)))


def of_lm(formula, back=lambda bounds: bounds, **options):
    def bounds(train, test, level):
        found = predict(lm(formula, train, **options), test, interval="prediction", level=level)
        return np.sort(back(found[["lwr", "upr"]].to_numpy()), axis=1)

    return bounds


def distribution_of(model, train, test):
    fit = model.fit(train)
    mean = predict(fit, test, "response").to_numpy()[:, None]
    if "theta" in glance(fit):
        theta = glance(fit).theta.item()
        return stats.nbinom(theta, theta / (theta + mean))
    if "poisson" in repr(model):
        return stats.poisson(mean)
    return stats.gamma(1 / fit.statsmodels.scale, scale=mean * fit.statsmodels.scale)


def of_quantiles(model):
    return lambda train, test, level: distribution_of(model, train, test).ppf([(1 - level) / 2, (1 + level) / 2])


POISSON, NEGATIVE_BINOMIAL, GAMMA = glm("spread ~ u", poisson), glm_nb("spread ~ u"), glm("size ~ u", Gamma("log"))
MODELS = {
    "lm": (lm("y ~ u + site"), of_lm("y ~ u + site")),
    "weighted": (lm("y ~ u", weights="w"), of_lm("y ~ u", weights="w")),
    "spline": (lm("y ~ ns(u, 3)"), of_lm("y ~ ns(u, 3)")),
    "gaussian": (glm("y ~ u", gaussian), of_lm("y ~ u")),
    "logged": (original_scale(lm("log(size) ~ u")), of_lm("log(size) ~ u", np.exp)),
    "falling": (original_scale(lm("I(-log(size)) ~ u")), of_lm("I(-log(size)) ~ u", lambda bounds: np.exp(-bounds))),
    "poisson": (POISSON, of_quantiles(POISSON)),
    "negative binomial": (NEGATIVE_BINOMIAL, of_quantiles(NEGATIVE_BINOMIAL)),
    "gamma": (GAMMA, of_quantiles(GAMMA)),
}


def by_hand(result, bounds_of, level):
    table = predictions(result)
    bounds = pd.concat(
        pd.DataFrame(bounds_of(DATA.drop(own.row), DATA.loc[own.row], level), own.index)
        for _, own in table.groupby("fold")
    ).sort_index()
    return [table.actual.between(bounds[0], bounds[1]).mean(), (bounds[1] - bounds[0]).mean()]


@pytest.mark.parametrize(("name", "k"), [*((name, 3) for name in MODELS), ("weighted", "loo"), ("spline", "loo")])
def test_coverage_and_width_are_those_of_each_folds_own_intervals(name, k):
    model, bounds_of = MODELS[name]
    result = cv(model, DATA, k, seed=1)
    found = summary(result, metrics=RANGE, prediction_level=0.7, interval="naive")
    same(found.estimate, by_hand(result, bounds_of, 0.7), 1e-5)
    assert "70% level" in repr(found)


@pytest.mark.parametrize(
    "validate",
    [
        lambda model, **more: cv(model, DATA, 3, seed=1, **more),
        lambda model, **more: bootstrap(model, DATA, 8, seed=1, **more),
        lambda model, **more: holdout(model, DATA[:40], test=DATA[40:], **more),
        lambda model, **more: external(model.fit(DATA[:40]), DATA[40:], **more),
        lambda model, **more: rolling_origin(model, DATA, initial=40, assess=3, skip=2, **more),
    ],
)
@pytest.mark.parametrize("name", ["weighted", "poisson"])
def test_every_scheme_gives_one_coverage_whenever_it_is_asked_for(name, validate):
    model = MODELS[name][0]
    asked, later = validate(model, metrics=RANGE), summary(validate(model), metrics=RANGE)
    same(summary(asked).estimate, later.estimate)
    assert ((later.conf_low < later.conf_high) & later.apparent.notna()).all()
    table = reopened(asked)
    by_site = summary(asked, by="site", interval="naive").query("metric == 'coverage'")
    assert by_site.n.sum() == table.row.nunique()
    same(summary(table, metrics="interval_width").estimate, [(table.upr - table.lwr).mean()])


def test_the_log_loss_tells_overdispersed_counts_from_poisson_ones_and_survives_saving():
    models = {"poisson": POISSON, "nb": NEGATIVE_BINOMIAL}
    result = cv(models, DATA, 3, seed=1)
    wanted = []
    for label, model in models.items():
        folds = predictions(result).query(f"model == {label!r}").groupby("fold")
        logs = [
            distribution_of(model, DATA.drop(own.row), DATA.loc[own.row]).logpmf(own[["actual"]]) for _, own in folds
        ]
        wanted.append(-np.vstack(logs).mean())
    for x in (result, reopened(result)):
        assert compare(x).metric.tolist() == ["log_loss"] * 2
        same(compare(x).estimate, wanted, 1e-6)
    same(*(summary(x, metrics=RANGE, prediction_level=0.6).estimate for x in (result, reopened(result))))
    chosen = tuning(tune(models, k=3, seed=1, data=DATA)).query("chosen")
    assert chosen[["candidate", "metric"]].iloc[0].tolist() == ["nb", "log_loss"]


def test_a_poisson_deviance_of_another_model_says_so():
    result = cv(NEGATIVE_BINOMIAL, DATA, 3, seed=1)
    mixed = cv({"quasi": glm("spread ~ u", quasipoisson), "nb": NEGATIVE_BINOMIAL}, DATA, 3, seed=1)
    assert compare(mixed).metric.tolist() == ["deviance"] * 2
    for table in (
        result,
        summary(result),
        compare(mixed),
        tuning(tune(NEGATIVE_BINOMIAL, {"link": ["log", "sqrt"]}, k=3, seed=1, data=DATA, metric="deviance")),
    ):
        assert "deviance is Poisson's" in repr(table)
    assert "Poisson's" not in repr(summary(cv(POISSON, DATA, 3, seed=1)))


@pytest.mark.filterwarnings("ignore:Dropped 1 of")
def test_a_forecasts_interval_takes_in_the_errors_that_were_fed_back():
    series = pd.DataFrame({"y": np.zeros(60)})
    for t, noise in enumerate(np.random.default_rng(1).normal(size=59), 1):
        series.loc[t, "y"] = 0.8 * series.y[t - 1] + noise
    table = predictions(rolling_origin(lm("y ~ lag(y)"), series, initial=57, assess=3, metrics="coverage"))
    fit = lm("y ~ before", series.assign(before=series.y.shift())[1:57])
    own = predict(fit, {"before": [series.y[56], *table.predicted[:2]]}, interval="prediction")
    steps, slope = (own.upr - own.fit).to_numpy() ** 2, coef(fit).iloc[1]
    wanted = [steps[0], steps[1] + slope**2 * steps[0], steps[2] + slope**2 * steps[1] + slope**4 * steps[0]]
    same(table.upr - table.predicted, np.sqrt(wanted))


def test_bounds_for_a_mean_count_are_never_negative():
    rare = DATA.assign(spread=(DATA.index % 12 == 0) * 1 + (DATA.index == 24))
    result = cv(POISSON, rare, 3, seed=1)
    assert calibration(result).conf_low.min() == calibration(result, smooth=True).conf_low.min() == 0


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: cv(random_forest("y ~ u"), DATA, metrics="coverage"), "no prediction intervals of its own"),
        (lambda: summary(cv(glm("spread ~ u", quasipoisson), DATA), metrics="coverage"), "conformal"),
        (lambda: summary(cv(lm("spread ~ u"), DATA), metrics="log_loss"), "needs its distribution"),
        (lambda: summary(reopened(cv(lm("y ~ u"), DATA)), metrics="coverage"), "Pass the result itself"),
        (lambda: summary(cv(lm("y ~ u"), DATA), prediction_level=0.9), "is for the metrics"),
        (lambda: summary(cv(lm("y ~ u"), DATA), metrics="coverage", prediction_level=90), "prediction_level"),
    ],
)
def test_what_has_no_distribution_is_refused(call, cause):
    with pytest.raises(RvalidError, match=cause):
        call()


def test_the_figure_shows_the_coverage_of_the_summary():
    result = holdout(lm("y ~ u"), DATA, 0.5, seed=1)
    drawn = dict(plot_calibration(result, coverage=True).lines[0].get_xydata())
    assert drawn[0.8] == summary(result, metrics="coverage", prediction_level=0.8).estimate.item()
