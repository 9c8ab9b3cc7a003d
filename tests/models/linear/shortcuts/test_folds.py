"""The shortcuts must give what refitting gives: the same predictions, warnings and errors."""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest

import rvalid
from rvalid import *
from tests.reference import AUTO, SAMPLE, STORM, STORMS, R, model_of, same

TERMS = [
    "a", "b", "near", "g", "h", "rare", "a:b", "a:g", "g:h", "a * h", "I(a^2)", "I(2 * a)", "I(a > 0)", "far", "o",
    "poly(a, 2)", "poly(b, 3):h", "scale(b)", "scale(a):b", "g * scale(a)", "ns(a, 2)", "offset(b / 5)", "spike",
    "factor(m)", "as.numeric(factor(m))", "cut(b, c(-9, 0, 9))", "I(b - mean(b))", "bs(b, 4)", "ns(far, 3):h",
    "cut(a, 2)", "I(a > median(a))", "offset(scale(b) / 9)", "barren", "barren * a",
]  # fmt: skip
FAMILIES = [
    ("y", None), ("y", None), ("y", gaussian), ("size", gaussian("log")), ("event", binomial), ("event", binomial),
    ("event", binomial("probit")), ("event", binomial("cloglog")), ("cbind(wins, 6 - wins)", quasibinomial),
    ("count", poisson), ("count", quasipoisson), ("I(count + 3)", poisson("sqrt")), ("size", Gamma),
    ("size", Gamma("log")), ("size", inverse_gaussian("log")),
]  # fmt: skip
SCHEMES = [
    (cv, {"k": 5}), (cv, {"k": 3, "reps": 2}), (cv, {"k": "loo", "groups": "team"}), (cv, {"k": 2, "time": "team"}),
    (cv, {"k": 4, "errors": "skip"}), (bootstrap, {"times": 4}),
]  # fmt: skip


def random_problem(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([24, 60, 200]))
    a, b = rng.normal(size=(2, n))
    eta = 0.4 * a - 0.3 * b
    data = pd.DataFrame({
        "a": a, "b": b, "near": a + rng.normal(size=n) * 10.0 ** -rng.integers(1, 7), "far": rng.normal(size=n) + 1e5,
        "spike": (np.arange(n) == 3) * 1.0, "g": rng.choice(list("pqr"), n), "h": rng.choice(list("uv"), n),
        "rare": np.where(np.arange(n) < rng.integers(1, 5), "few", "most"), "m": rng.integers(3, size=n),
        "o": pd.Categorical(rng.integers(3, size=n), ordered=True), "team": np.arange(n) % 7,
        "w": rng.choice([0, 0.5, 1, 2, 3], n, p=[0.05, 0.25, 0.3, 0.2, 0.2]), "y": eta + rng.normal(size=n),
        "event": rng.random(n) < 1 / (1 + np.exp(-eta)), "wins": rng.binomial(6, 1 / (1 + np.exp(-eta))),
        "count": rng.poisson(np.exp(1 + eta)), "size": rng.gamma(12, np.exp(eta / 3) / 12),
    })  # fmt: skip
    data["barren"] = np.where((data.index % 3 == 0) & ~data.event & (data["count"] < 3), "bare", "usual")
    data.loc[data.barren == "bare", ["wins", "count"]] = 0
    response, family = FAMILIES[rng.integers(len(FAMILIES))]
    terms = " + ".join(rng.choice(TERMS, rng.integers(1, 4), replace=False)) + " - 1" * (rng.random() < 0.15)
    formula, weights = f"{response} ~ {terms}", "w" if rng.random() < 0.3 else None
    model = lm(formula, weights=weights) if family is None else glm(formula, family, weights=weights)
    scheme, options = (cv, {"k": "loo"}) if n == 24 and rng.random() < 0.5 else SCHEMES[rng.integers(len(SCHEMES))]
    return lambda method: scheme(model, data, seed=seed, method=method, **options)


def outcome(run, method):
    """The result or the error, and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = run(method)
        except RvalidError as error:
            result = str(error)
    return result, [str(item.message) for item in caught]


def assert_paths_agree(seed):
    run = random_problem(seed)
    (fast, fast_said), (slow, slow_said) = outcome(run, "auto"), outcome(run, "refit")
    assert fast_said == slow_said
    if isinstance(fast, str) or isinstance(slow, str):
        assert str(fast) == str(slow)
        return "error"
    same(predictions(fast).predicted, predictions(slow).predicted, 1e-7)
    assert slow.method == "refit"
    return fast.method


@pytest.mark.parametrize("batch", range(4))
def test_random_models_agree_with_refitting(batch):
    paths = [assert_paths_agree(seed) for seed in range(25 * batch, 25 * batch + 25)]
    assert paths.count("exact") >= 6


def test_an_overshoot_of_statsmodels_is_not_taken_for_separation():
    assert assert_paths_agree(1216) == "exact"


@pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")
@pytest.mark.parametrize("case", R["fits"], ids=lambda case: f"{case['formula']} {case['family']} {case['link']}")
@pytest.mark.parametrize(("method", "path"), [("auto", "exact"), ("refit", "refit")])
def test_held_out_predictions_are_rs(case, method, path):
    result = cv(model_of(case), SAMPLE, k=5, seed=2, method=method, sampling_weights=1)
    same(predictions(result).predicted, case["held_out"], 1e-6)
    assert result.method == path


@pytest.mark.parametrize(
    "terms",
    [
        "site * u + poly(v, 3)",
        "poly(u, 2) * arm + dose",
        "0 + site + scale(u)",
        "poly(u, 8, raw = TRUE)",
        "ns(u, knots = 4, Boundary.knots = c(0, 9))",
        "ns(u, 3)",
        "0 + poly(u, 2)",
        "scale(u):v",
        "cut(u, 3)",
    ],
)
def test_the_shortcut_serves_terms_that_learn_from_the_training_rows(terms):
    fast, slow = (cv(lm(f"y ~ {terms}"), SAMPLE, k=7, seed=1, method=method) for method in ("auto", "refit"))
    assert fast.method == "exact"
    same(predictions(fast).predicted, predictions(slow).predicted, 1e-7)


def test_a_row_with_leverage_one_is_refitted_alone():
    data = SAMPLE.assign(spike=(SAMPLE.index == 9) * 1.0)
    with pytest.warns(RvalidWarning, match="aliased in fold 10: 'spike'"):
        result = loocv(lm("y ~ u + spike"), data)
    assert result.method == "mixed"
    assert "loses a level or rank" in result.why_refitted
    same(predictions(result).predicted[9], predict(lm("y ~ u", data.drop(9)), data)[9])


@pytest.mark.parametrize(
    "model", [lm("y ~ poly(x, 2) * g + offset(z)", weights="w"), glm("I(y > 0) ~ x + g", binomial)]
)
def test_large_folds_agree_with_refitting(model):
    rng = np.random.default_rng(0)
    x, z, noise = rng.normal(size=(3, 13_001))
    data = {"x": x, "z": z, "y": x + noise, "g": rng.choice(list("ab"), len(x)), "w": rng.random(len(x))}
    fast, slow = (cv(model, data, k=3, seed=1, method=method) for method in ("auto", "refit"))
    assert fast.method == "exact"
    same(predictions(fast).predicted, predictions(slow).predicted)
    same(summary(fast).apparent, summary(slow).apparent)


@pytest.mark.parametrize("formula", ["mpg ~ horsepower + factor(origin)", "mpg ~ poly(horsepower, 2)"])
@pytest.mark.parametrize("scheme", [cv, bootstrap])
def test_coefficients_are_those_of_each_folds_own_fit(formula, scheme):
    fast, slow = (coef(scheme(lm(formula), AUTO, 4, seed=1, method=method)) for method in ("auto", "refit"))
    pd.testing.assert_frame_equal(fast, slow, rtol=1e-8)
    assert len(fast) == 4 * model_matrix(formula, AUTO).shape[1]


@pytest.mark.parametrize("method", ["auto", "refit"])
@pytest.mark.parametrize("k", [3, "loo"])
def test_equal_rows_get_bit_equal_predictions(method, k):
    data = pd.concat([SAMPLE.head(21)] * 3, ignore_index=True)
    found = predictions(cv(lm("y ~ poly(u, 3) + v + wt"), data, k=k, seed=1, method=method))
    keys = [found.row % 21] + [found.fold] * (k != "loo")
    assert found.groupby(keys).predicted.nunique().max() == 1


def test_rates_that_are_equal_in_theory_tie_across_folds_and_paths():
    data = {"g": list("ab") * 21, "y": [1, 0, 0, 0, 1, 1, 0, 1, 1, 0, 0, 1, 1, 0] * 3}
    fast, slow = (cv(glm("y ~ g", binomial), data, k=7, seed=3, method=method) for method in ("auto", "refit"))
    found = predictions(fast).predicted
    assert found.nunique() == found.round(9).nunique()
    assert (found == 0.5).any()
    assert auc(fast).estimate.item() == auc(slow).estimate.item()
    assert confusion(fast).equals(confusion(slow))


def test_the_exact_path_makes_no_statsmodels_fit(monkeypatch):
    monkeypatch.delattr(rvalid.models.linear.statsmodels_fit, "solve")
    assert summary(cv(STORM, STORMS, seed=1)).apparent.notna().all()


@pytest.mark.parametrize("k", [10, "loo"])
def test_memory_stays_under_three_model_matrices(k):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(100_000, 21))).add_prefix("x")
    cv(lm("x0 ~ ."), data.head(100))
    tracemalloc.start()
    cv(lm("x0 ~ ."), data, k=k)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * data.to_numpy().nbytes
