"""Fits of every kind, with terms of every kind, and new rows for them."""

from functools import cache

import numpy as np
import pandas as pd

import rvalid as rv
from rvalid import binomial, coxph, gam, glm, glmer, glmnet, impute, lm, lmer, original_scale, published, recalibrate

ODD_LEVELS = ['say "hi"', "back\\slash", "it's", "naïve", "two\nlines"]


def simulate(n, seed, spread=1.0):
    rng = np.random.default_rng(seed)
    x, z, w = spread * rng.normal(size=(3, n))
    site = rng.integers(8, size=n)
    signal = 0.6 * x - 0.4 * z + 0.6 * np.sin(2 * x) + 0.5 * np.cos(3.0 * site)

    def some(levels):
        return np.array(levels)[rng.permutation(n) % len(levels)]

    def with_gaps(values):
        return pd.Series(values).mask(rng.random(n) < 0.15)

    frame = pd.DataFrame({"x": x, "z": z, "age": (60 + 10 * w).round(1), "dose": np.exp(1.5 * rng.normal(size=n))})
    frame["kind"], frame["odd"], frame["stage"] = some(list("abc")), some(ODD_LEVELS), some([1, 2, 3, 4])
    frame["rank"] = pd.Categorical(some(["low", "mid", "high"]), ["low", "mid", "high"], ordered=True)
    frame["arm"] = pd.Categorical(some(["b", "a"] if seed == 1 else ["b", "a", "c"]), ["b", "a", "c"])
    frame["smokes"], frame["body mass"] = rng.random(n) < 0.4, 25 + 3 * rng.normal(size=n)
    frame["site"], frame["month"] = [f"site {i + (seed != 1)}" for i in site], rng.uniform(0, 12 * spread, n)
    frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(700, size=n), "D")
    frame["gappy"], frame["level"] = (
        with_gaps(z + rng.normal(size=n)),
        with_gaps(np.exp(x / 2 + rng.normal(size=n) / 2)),
    )
    frame["group"], frame["flag"] = with_gaps(some(list("pqr"))), with_gaps(some([0.0, 1.0]))
    frame["y"] = np.exp(2 + 0.3 * (signal + rng.normal(size=n)))
    frame["share"] = 1 / (1 + np.exp(-(signal + rng.normal(size=n)) / 2))
    frame["sick"] = np.where(signal + 1.5 * rng.normal(size=n) > 0, "yes", "no")
    frame["count"] = rng.negative_binomial(3, 3 / (3 + np.exp(1 + 0.4 * signal)))
    frame["trials"] = frame["count"] + rng.integers(1, 9, n)
    frame["grade"] = pd.qcut(signal + 2 * rng.normal(size=n), 3, ["mild", "bad", "worst"])
    frame["time"] = rng.exponential(np.exp(-0.5 * signal))
    frame["status"] = (rng.random(n) < 0.75).astype(int)
    frame["cause"] = frame.status * rng.integers(1, 3, n)
    return frame


OLD, LATER, NEW = simulate(240, 1), simulate(200, 3), simulate(60, 2, spread=1.4)


def squash(x, by=1):
    return np.tanh(x / by)


ENV = {"squash": squash, "power": -0.5, "breaks": [-1, 0, 1], "chosen": ["a", "c"]}
TERMS = [
    "x * z + kind + kind:x",
    "0 + kind:rank + smokes * x",
    "poly(x, 3) * kind + poly(age, 8)",
    "poly(x, z, degree = 2) + poly(age, 2, raw = TRUE)",
    "ns(x, 4) + bs(z, df = 6) + rcs(age, 4)",
    "ns(dose, 9) + bs(x, degree = 1, knots = c(0, 1)) + bs(z, degree = 2, knots = c(0, 0, 1))",
    "rcs(x, c(-1, 0, 1)):smokes + splines::ns(log(dose), 3):z + ns(age, knots = 60, Boundary.knots = c(40, 80))",
    "scale(age) + I(scale(x)^2) + scale(z, scale = FALSE) + scale(cbind(dose, month))[, 2]",
    "I(x - mean(x)) + I(age > median(age)) + I((z / sd(z))^2) + pmin(dose, quantile(dose, 0.9))",
    "factor(stage) + C(kind, contr.sum) + C(odd, contr.helmert) + relevel(factor(smokes), 'TRUE')",
    "odd + `body mass` + log(`body mass`):odd",
    "cut(x, 3) + cut(z, c(-1, 0, 1), include.lowest = TRUE) + cut(age, quantile(age), right = FALSE)",
    "factor(stage, levels = c(3, 2, 1)) + factor(kind, labels = c('u', 'v', 'u'))",
    "interaction(kind, smokes) + factor(x > 0) + ordered(stage)",
    "as.numeric(rank) + as.numeric(factor(kind)) + I(rank > 'low'):x + cut(z, 4, labels = FALSE)",
    "ifelse(x > 0, 'up', kind) + ifelse(smokes, z, -z) + I(factor(stage) == '2') + I(!smokes & x < 1)",
    "addNA(group) + is.na(gappy) + ifelse(is.na(level), 0, level)",
    "I(dose^power) + cut(x, breaks) + I(kind %in% chosen) + np.log(dose) + sin(2 * pi * month / 12)",
    "arm * x + offset(z / 2) + I(x %% 1) + I(-z^2)",
    "day + I(day > '2020-09-01') + I(as.numeric(day - as.Date('2020-06-01'))^2) + ns(day, 3):x",
    "x + z + I(x + z) + gappy + group",
    "squash(x, by = 2) + squash(z - mean(z))",
    "1",
]
SURV = "Surv(time, status) ~ "


def on_old(model):
    return lambda: model.fit(OLD)


def on_later(model, **options):
    return lambda: recalibrate(model.fit(OLD), LATER[LATER.arm != "c"], **options)


MAKERS = {terms: on_old(lm(f"y ~ {terms}", env=ENV)) for terms in TERMS}
MAKERS |= {link: on_old(glm("sick ~ x + kind", binomial(link))) for link in ("logit", "probit", "cloglog", "cauchit")}
MAKERS |= {link: on_old(glm("y ~ smokes + kind", rv.Gamma(link))) for link in ("inverse", "sqrt", "log")}
MAKERS |= {
    "inverse gaussian": on_old(glm("y ~ kind", rv.inverse_gaussian)),
    "event": on_old(glm("sick ~ x", binomial, event="no")),
    "learned response": on_old(glm("y > median(y) ~ x", binomial)),
    "successes": on_old(glm("cbind(count, trials - count) ~ x", binomial)),
    "shares": on_old(glm("I(count / trials) ~ x", binomial, weights="trials")),
    "vector weights": on_old(glm("I(count / trials) ~ x", binomial, weights=OLD.trials)),
    "poisson": on_old(glm("count ~ x", rv.poisson, offset="log(trials)")),
    "glm_nb": on_old(rv.glm_nb("count ~ x + kind")),
    "glmnet": on_old(glmnet("sick ~ x + z + kind + age + gappy", binomial, s=0.04)),
    "cox net": on_old(glmnet(SURV + "x + age + strata(kind)", "cox", s=0.01, horizon=[0.5, 1])),
    "cox": on_old(coxph(SURV + "rcs(age, 3) + x + kind + offset(z / 4)", horizon=1)),
    "cox strata": on_old(coxph(SURV + "x * strata(kind) + age + strata(smokes) + offset(z / 4)", horizon=[0.01, 0.7])),
    "competing": on_old(coxph("Surv(time, cause) ~ x + z", horizon=0.5, event=2)),
    "competing strata": on_old(coxph("Surv(time, cause) ~ x + strata(smokes)", horizon=[0.2, 0.4], event=1)),
    "lmer": on_old(lmer("y ~ x + (x | site) + (1 | kind:stage)")),
    "round ids": lambda: lmer("y ~ x + (1 | I(stage * 100000))", OLD.assign(y=OLD.y + OLD.stage)),
    "glmer": on_old(glmer("sick ~ x + (1 | site)", binomial)),
    "multinom": on_old(rv.multinom("grade ~ x + kind")),
    "multinom of two": on_old(rv.multinom("sick ~ x")),
    "polr": on_old(rv.polr("grade ~ x + kind")),
    "gam": on_old(gam("y ~ s(x, bs = 'cr', by = kind, k = 5) + kind + s(month, bs = 'cc', k = 6) + z")),
    "thin plate": on_old(gam("sick ~ s(x) + s(dose, by = z)", binomial)),
    "regsubsets": on_old(rv.regsubsets("y ~ x + z + kind + age")),
    "published": lambda: published(
        "sick ~ rcs(age, c(50, 60, 70)) + kind * x + smokes + factor(stage > 2) + offset(z)",
        {"(Intercept)": -3, "rcs(age, c(50, 60, 70))age": 0.05, "rcs(age, c(50, 60, 70))age'": -0.02, "x": 0.5}
        | {"kindb": 0.2, "kindc": -0.1, "kindb:x": 0.1, "kindc:x": 0.3, "smokesTRUE": 0.4, "factor(stage > 2)TRUE": 1},
        binomial,
    ),
    "published cox": lambda: published(SURV + "x + z", {"x": 0.3, "z": -0.2}, baseline_survival=0.4, horizon=1),
    "published score": lambda: published(SURV + "x + z", {"x": 0.3, "z": -0.2}, horizon=1),
    "step": on_old(rv.step(lm("y ~ x + z + kind + age"))),
    "tune": on_old(rv.tune(lm("y ~ ns(x, d)"), {"d": [2, 4]}, k="loo")),
    "median": on_old(impute(glm("sick ~ x + gappy + group + log(level)", binomial), indicator=True)),
    "regression": on_old(impute(lm("y ~ x + gappy + group + log(level) + flag + smokes"), method="regression")),
    "multiple": on_old(impute(glm("sick ~ rcs(gappy, 3) + x + group + flag", binomial), m=3, seed=1, indicator=True)),
    "matching": on_old(impute(lm("y ~ x + log(level) + gappy"), m=3, seed=1)),
    "multiple cox": on_old(impute(coxph(SURV + "x + gappy + strata(flag)", horizon=0.7), m=2, seed=1)),
    "multiple competing": on_old(impute(coxph("Surv(time, cause) ~ gappy", horizon=0.5, event=1), m=2, seed=1)),
    "multiple classes": on_old(impute(rv.multinom("grade ~ x + gappy"), m=2, seed=1)),
    "multiple polr": on_old(impute(rv.polr("grade ~ x + gappy"), m=2, seed=1)),
    "multiple mixed": on_old(impute(lmer("y ~ x + gappy + (1 | site)"), m=2, seed=1)),
    "multiple lasso": on_old(impute(glmnet("y ~ x + gappy + age", s=0.1), m=2, seed=1)),
    "multiple log": on_old(impute(original_scale(lm("log(y) ~ x + gappy")), m=2, seed=1)),
    "log of multiple": on_old(original_scale(impute(lm("log(y) ~ x + gappy"), m=2, seed=1))),
    "log y": on_old(original_scale(lm("log(y + 1) ~ x + z"))),
    "root y": on_old(original_scale(lm("sqrt(y) ~ x + z"))),
    "logit y": on_old(original_scale(lm("qlogis(share) ~ x + z"))),
    "reciprocal y": on_old(original_scale(lm("I(-100 / (y + 20)) ~ x + z"))),
    "median y": on_old(original_scale(lm("I((y^0.3 - 1) / 0.3) ~ x"), smearing=False)),
    "mixed log y": on_old(original_scale(lmer("log(y) ~ x + (1 | site)"))),
    "recalibrated": on_later(glm("sick ~ ns(x, 3) + kind", binomial)),
    "recalibrated intercept": on_later(rv.glm_nb("count ~ x"), method="intercept"),
    "recalibrated cox": on_later(impute(coxph(SURV + "x + strata(group)", horizon=0.7))),
    "recalibrated competing": on_later(coxph("Surv(time, cause) ~ x + z", horizon=0.5, event=1)),
    "recalibrated log y": on_later(original_scale(lm("log(y) ~ x"))),
    "recalibrated multiple": on_later(impute(glm("sick ~ x + gappy", binomial), m=2, seed=1)),
    "recalibrated published": lambda: recalibrate(MAKERS["published"](), OLD),
}
WITHOUT_EQUATION = [name for name in MAKERS if "competing" in name]
FOR_COMPLETE_ROWS = [name for name in MAKERS if name in ("regression", "matching") or "multiple" in name]


@cache
def fit_of(name):
    return MAKERS[name]()


def expected(name, rows=NEW):
    """The fit's own predictions, with a column for each line of its equation."""
    kind = "lp" if name == "published score" else "response"
    return pd.DataFrame(rv.predict(fit_of(name), rows, type=kind))


def tolerance(name):
    """A thin-plate spline is drawn again, on knots that are not the data's values."""
    return 1e-6 if name == "thin plate" else 1e-10
