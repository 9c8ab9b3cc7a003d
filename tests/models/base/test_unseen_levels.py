import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from sklearn.linear_model import LinearRegression

from rvalid import *
from rvalid.models.base.preparation import prepare
from rvalid.models.base.unseen_levels import unseen_in_folds, unseen_in_new_rows
from rvalid.splits.folds import Resamples, Splits

pytestmark = pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning", "ignore:The design matrix is rank")

N = 48
RNG = np.random.default_rng(4)
DATA = pd.DataFrame({"x": RNG.normal(size=N), "z": RNG.normal(size=N), "a": ["a", *np.resize(list("bbcdb"), N - 1)]})
DATA["code"] = DATA.a.map({"a": 1, "b": 2, "c": 3, "d": 4})
DATA["o"] = pd.Categorical(DATA.a, ordered=True)
DATA["two"] = np.where(DATA.a == "a", "rare", "usual")
DATA["y"] = DATA.x * DATA.code + DATA.code + RNG.normal(size=N)
DATA["count"] = RNG.poisson(DATA.code + 2)
DATA["event"] = RNG.integers(0, 2, N)
DATA["time"] = RNG.exponential(size=N)
DATA["kind"] = RNG.integers(0, 3, N)
DATA["g"] = np.arange(N) % 6
FOLDS = np.arange(N) % 3
TRAIN = DATA[FOLDS != 0]


def first_prediction(model, **options):
    return predictions(cv(model, DATA, folds=FOLDS, seed=1, **options)).query("row == 0").predicted.item()


def mean_over_training_levels(model, kind=None):
    """Row 0 with each training row's level in turn. A linear predictor's mean is that of the mean coding."""
    return predict(model.fit(TRAIN), TRAIN.assign(x=DATA.x[0], z=DATA.z[0], g=DATA.g[0]), kind).mean()


@pytest.mark.parametrize("method", ["auto", "refit"])
@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("x + a", "x + a"),
        ("x * a", "x * a"),
        ("0 + a + x:a", "x * a"),
        ("x * o", "x * a"),
        ("x + factor(code)", "x + a"),
        ("x + factor(code, labels = c('p', 'q', 'r', 's'))", "x + a"),
        ("x + relevel(a, ref = 'a')", "x + a"),
        ("x + relevel(factor(code), ref = '1')", "x + a"),
        ("x + C(a, Treatment('a'))", "x + a"),
        ("x + C(a, base = 4)", "x + a"),
        ("x + C(a, sum)", "x + a"),
        ("x + cut(code, 0:4)", "x + a"),
        ("ns(x, 2) + interaction(a, two)", "ns(x, 2) + a"),
        ("x * two", "x"),
        ("two", "1"),
    ],
)
def test_a_level_that_a_fold_lacks_gets_the_mean_coding(written, plain, method):
    expected = mean_over_training_levels(lm(f"y ~ {plain}"))
    assert first_prediction(lm(f"y ~ {written}"), method=method) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("model", "kind", "inverse"),
    [
        (glm("count ~ x + a", poisson), "link", np.exp),
        (glmnet("y ~ x + z + a", s=0.05), None, float),
        (lmer("y ~ x + a + (1 | g)"), None, float),
        (learner("y ~ x + a", LinearRegression()), None, float),
        (step(lm("y ~ x + z + a")), None, float),
        (impute(lm("y ~ x + factor(code)")), None, float),
        (tune(lm("y ~ poly(x, d) + factor(code)"), {"d": [2]}), None, float),
    ],
    ids=["glm", "glmnet", "lmer", "learner", "step", "impute", "tune"],
)
def test_in_other_models_and_wrappers(model, kind, inverse):
    assert first_prediction(model) == pytest.approx(inverse(mean_over_training_levels(model, kind)), rel=1e-4)


@pytest.mark.parametrize("factor", ["a", "o", "two"])
@pytest.mark.parametrize(
    "make",
    [
        lambda right: random_forest(f"y ~ {right}", ntree=3),
        lambda right: coxph(f"Surv(time, event) ~ {right}", horizon=0.5),
        lambda right: multinom(f"kind ~ {right}"),
        lambda right: polr(f"kind ~ {right}"),
        lambda right: glmnet(f"y ~ z + {right}", s=0.1),
    ],
    ids=["forest", "cox", "multinom", "polr", "glmnet"],
)
def test_every_row_is_predicted(make, factor):
    assert len(predictions(cv(make(f"x + {factor}"), DATA, folds=FOLDS, seed=1))) == N


@pytest.mark.parametrize("right", ["x * a", "x * C(code)", "x * o", "x * C(a, Sum)"])
def test_in_a_statsmodels_formula(right):
    fit = smf.ols(f"y ~ {right}", DATA).fit()
    assert first_prediction(fit) == pytest.approx(mean_over_training_levels(lm("y ~ x * a")))


@pytest.mark.parametrize("factor", ["a", "factor(code)"])
def test_a_new_level_in_other_data_is_refused(factor):
    model = lm(f"y ~ x + {factor}")
    for call in (
        lambda: predict(model.fit(TRAIN), DATA),
        lambda: predict(model.fit(DATA.assign(y=DATA.y.mask(DATA.a == "a"))), DATA),
        lambda: predict(model.fit(TRAIN), DATA.astype({"a": "category"})),
        lambda: external(model.fit(TRAIN), DATA[FOLDS == 0]),
        lambda: holdout(model, TRAIN, test=DATA[FOLDS == 0]),
        lambda: external(smf.ols("y ~ C(code)", TRAIN).fit(), DATA[FOLDS == 0]),
    ):
        with pytest.raises(RvalidError, match=r"level '(a|1)', which the training rows lack"):
            call()


@pytest.mark.parametrize("factor", ["o", "factor(o)"])
def test_a_level_that_a_categorical_declares_is_expected(factor):
    model, test = lm(f"y ~ x + {factor}"), DATA[FOLDS == 0]
    expected = pytest.approx(mean_over_training_levels(lm("y ~ x + a")))
    fit = model.fit(TRAIN)
    assert predict(fit, test)[0] == expected
    assert predictions(external(fit, test)).predicted[0] == expected
    assert predictions(holdout(model, TRAIN, test=test)).predicted[0] == expected
    assert unseen_in_new_rows(fit, fit.read(test)).affected.tolist() == (test.a == "a").tolist()


def test_the_affected_predictions_are_counted():
    data = pd.DataFrame({"y": range(6), "a": list("ppqqrp"), "k": [1, 1, 1, 2, 1, 1]})
    model = lm("y ~ a + factor(k)")
    table = prepare([model], data).samples[0].table
    numbers = {"n": 6, "rep": np.ones(2, int), "fold": np.array([1, 2])}
    halves = Splits(**numbers, test=np.array([0, 2, 4, 1, 3, 5]), bounds=np.array([0, 3, 6]))
    found = unseen_in_folds(model, table, halves)
    assert halves.test[found.affected].tolist() == [4, 3]
    assert found.sentence().startswith("In 2 of 6 predictions, a level of 'a' or 'factor(k)'")
    draws = np.array([[3, 2, 0, 0, 0, 1], [1, 1, 1, 1, 2, 0]])
    resamples = Resamples(**numbers, test=np.array([2, 3, 4, 5]), bounds=np.array([0, 3, 4]), draws=draws)
    assert unseen_in_folds(model, table, resamples).affected.tolist() == [True, True, True, False]
    assert unseen_in_folds(lm("y ~ k"), table, halves).sentence() == ""
