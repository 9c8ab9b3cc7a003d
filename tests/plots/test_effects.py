import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import t

from rvalid import *
from rvalid.figure_data.effects import effects
from tests.reference.smooths import ANSWERS, CURVED

DATA = CURVED.assign(died=CURVED.index % 4 > 0, gappy=CURVED.z.mask(CURVED.index % 5 == 0))


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def lines_of(fit, name):
    (panel,) = effects(fit, [name], 0.95).panels
    return panel.lines


@pytest.mark.parametrize(
    ("name", "model"), [("spline_ends", lm("y ~ ns(x, 4) + g")), ("smooth_ends", gam("y ~ s(x) + z", method="REML"))]
)
def test_a_curve_and_its_band_are_the_terms_of_r(name, model):
    fit = model.fit(DATA)
    (line,) = lines_of(fit, "x")
    assert_allclose(line.estimate[[0, -1]], ANSWERS[name]["estimate"], atol=1e-4)
    errors = (line.band[1] - line.estimate) / t.ppf(0.975, glance(fit).df_residual[0])
    assert_allclose(errors[[0, -1]], ANSWERS[name]["std_error"], atol=1e-4)


@pytest.mark.parametrize(
    "model",
    [
        glm("sick ~ x + g", binomial),
        coxph("Surv(cost, died) ~ x + g", horizon=3),
        polr("ordered(wins) ~ x + g"),
        glmer("count ~ x + g + (1 | month)", poisson),
        original_scale(lm("log(cost) ~ x + g")),
        impute(lm("y ~ gappy + g"), m=3, seed=1),
    ],
    ids=repr,
)
def test_a_factor_has_its_coefficients_and_their_errors(model):
    fit = model.fit(DATA)
    (line,) = lines_of(fit, "g")
    table = tidy(fit).set_index("term").loc[["gb", "gc"]]
    assert_allclose(line.estimate, [0, *table.estimate], atol=1e-10)
    multiples = (line.band[1] - line.estimate)[1:] / table.std_error.to_numpy()
    assert multiples[0] == pytest.approx(multiples[1])
    assert 1.959 < multiples[0] < 2.2


@pytest.mark.parametrize(
    "model",
    [
        step(lm("y ~ x + z + v")),
        regsubsets("y ~ x + z + v"),
        glmnet("y ~ x + z + v", s=0.1),
        impute(lm("y ~ x + gappy")),
        recalibrate(lm("y ~ x + z", DATA[:40])),
    ],
    ids=repr,
)
def test_where_intervals_would_not_hold_the_curve_has_no_band(model):
    fit = model.fit(DATA)
    (line,) = lines_of(fit, "x")
    ends = predict(fit, DATA[:2].assign(x=[DATA.x.min(), DATA.x.max()], z=0, v=0, gappy=0))
    assert line.estimate[-1] - line.estimate[0] == pytest.approx(ends[1] - ends[0])
    assert line.band is None


def test_an_interaction_has_a_line_for_each_level():
    fit = lm("y ~ x * g", DATA)
    lines = lines_of(fit, "x")
    assert [line.label for line in lines] == ["g = a", "g = b", "g = c"]
    slopes = [(line.estimate[-1] - line.estimate[0]) / np.ptp(DATA.x) for line in lines]
    assert_allclose(slopes, coef(fit)["x"] + np.append(0, coef(fit)[["x:gb", "x:gc"]]))


def test_each_class_has_its_own_line():
    fit = multinom("g ~ x", DATA)
    slopes = {line.label: (line.estimate[-1] - line.estimate[0]) / np.ptp(DATA.x) for line in lines_of(fit, "x")}
    assert slopes == pytest.approx(coef(fit).xs("x", level="term").to_dict())


def test_a_surface_is_the_prediction_less_its_mean():
    fit = gam("y ~ s(x, z, k = 10)", data=DATA)
    (surface,) = effects(fit, None, 0.95).panels
    wanted = predict(fit, {"x": surface.x[[5]], "z": surface.y[[20]]})[0] - fitted(fit).mean()
    assert surface.estimate[20, 5] == pytest.approx(wanted)
    assert np.isnan(surface.estimate).any()
    assert plot_effects(fit)[0].get_ylabel() == "z"


def test_a_number_that_is_a_factor_is_drawn_at_its_levels():
    data = DATA.assign(many=DATA.index % 25 * 10)
    few, many = effects(lm("y ~ factor(trials) + factor(many) + offset(w)", data), None, 0.95).panels
    assert few.levels == tuple("3456789")
    assert many.x.tolist() == list(range(0, 250, 10))


def test_ratios_are_drawn_on_a_log_axis():
    fit = glm("sick ~ g", binomial, DATA)
    ax = plot_effects(fit, "g", exponentiate=True)
    assert (ax.get_yscale(), ax.get_ylabel()) == ("log", "Odds ratio")
    assert_allclose(ax.lines[-1].get_ydata(), np.exp([0, *coef(fit)[1:]]))


def test_only_the_predictors_that_were_kept_are_drawn():
    assert [ax.get_xlabel() for ax in plot_effects(regsubsets("y ~ v + x + z", DATA, size=2))] == ["x", "z"]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"predictors": "X"}, "does not use 'X'"), ({"exponentiate": True}, "log ratios"), ({"ax": [1]}, "each of the 2")],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(RvalidError, match=message):
        plot_effects(lm("y ~ x + z", DATA), **options)
