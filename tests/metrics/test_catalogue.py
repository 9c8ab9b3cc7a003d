import numpy as np
import pytest
import statsmodels.api as sm
from sklearn import metrics as sk

from rvalid import RvalidError, bootstrap, dataset, final_fit, polr, predict, summary
from rvalid.intervals.naive import naive_interval
from rvalid.metrics import for_numbers, for_two_classes
from rvalid.metrics.cases import Cases
from rvalid.metrics.catalogue import METRICS, resolve
from rvalid.metrics.pooling import pooled_estimate
from rvalid.responses.numbers import Numeric
from tests.reference import same


def cases_of(actual, *more, **options):
    return Cases(Numeric(name="actual", values=actual), *more, **options)


SCALAR = {metric.name: metric for metric in [*for_two_classes.METRICS, *for_numbers.METRICS]}


def called(function, **options):
    return lambda y, p: function(y, p >= 0.5, **options)


PEERS = {
    "ssr": lambda y, p: len(y) * sk.mean_squared_error(y, p),
    "mse": sk.mean_squared_error,
    "rmse": sk.root_mean_squared_error,
    "mae": sk.mean_absolute_error,
    "r_squared": sk.r2_score,
    "deviance": sk.mean_poisson_deviance,
    "accuracy": called(sk.accuracy_score),
    "error_rate": called(sk.zero_one_loss),
    "precision": called(sk.precision_score),
    "recall": called(sk.recall_score),
    "sensitivity": called(sk.recall_score),
    "specificity": called(sk.recall_score, pos_label=0),
    "npv": called(sk.precision_score, pos_label=0),
    "f1": called(sk.f1_score),
    "balanced_accuracy": called(sk.balanced_accuracy_score),
    "kappa": called(sk.cohen_kappa_score),
    "mcc": called(sk.matthews_corrcoef),
    "auc": sk.roc_auc_score,
    "average_precision": sk.average_precision_score,
    "brier": sk.brier_score_loss,
    "log_loss": sk.log_loss,
    "calibration_slope": lambda y, p: sm.Logit(y, sm.add_constant(np.log(p / (1 - p)))).fit(disp=False).params[1],
}


def random_cases(seed, n=90):
    """Tied scores in three parts, with whole weights."""
    rng = np.random.default_rng(seed)
    predicted = rng.integers(1, 10, n) / 10
    return (rng.random(n) < predicted) * 1.0, predicted, rng.integers(3, size=n), rng.integers(1, 4, n) * 1.0


@pytest.mark.parametrize("name", PEERS)
@pytest.mark.parametrize("seed", range(2))
def test_every_part_is_scored_as_scikit_learn_scores_its_cases(name, seed):
    actual, predicted, part, weight = random_cases(seed)
    rows = np.repeat(np.arange(len(actual)), weight.astype(int))
    wanted = [PEERS[name](actual[rows[part[rows] == i]], predicted[rows[part[rows] == i]]) for i in range(3)]
    same(METRICS[name](cases_of(actual, predicted, part, 3, weight)), wanted)
    same(METRICS[name](cases_of(actual[rows], predicted[rows], part[rows], 3)), wanted)


@pytest.mark.parametrize("name", [name for name in SCALAR if name not in ("ssr", "mape", "ici", "e90", "emax")])
def test_influence_is_the_derivative_by_a_cases_weight(name):
    actual, predicted, part, weight = random_cases(5, 60)

    def value(i, step):
        return METRICS[name](cases_of(actual, predicted, part, 3, weight + step * (np.arange(60) == i)))[part[i]]

    slopes = [(value(i, 1e-4) - value(i, -1e-4)) / 2e-4 for i in range(12)]
    same(METRICS[name].influence(cases_of(actual, predicted, part, 3, weight))[:12], slopes, 1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_the_quick_route_to_delongs_interval_agrees_with_the_general_one(seed):
    actual, predicted, _, _ = random_cases(seed)
    quick = cases_of(actual, predicted, np.zeros(90, int), 1)
    general = cases_of(actual, predicted, np.zeros(90, int), 1, unit=np.arange(90))
    auc = METRICS["auc"]
    estimate = pooled_estimate(auc, quick)
    assert estimate == pooled_estimate(auc, general)
    same(naive_interval(auc, quick, estimate, 0.9)[:3], naive_interval(auc, general, estimate, 0.9)[:3])


def test_what_is_undefined_is_nan():
    cases = cases_of(np.zeros(3), np.array([0.1, 0.2, 0.3]), np.zeros(3, int), 2)
    found = {name: metric(cases) for name, metric in SCALAR.items()}
    assert all(np.isnan(values[1]) for values in found.values())
    assert {name for name, values in found.items() if np.isnan(values[0])} == {
        "r_squared", "precision", "recall", "sensitivity", "f1", "balanced_accuracy", "kappa", "mcc", "auc",
        "average_precision", "calibration_intercept", "calibration_slope", "mape", "dxy", "scaled_brier",
        "nagelkerke_r2", "tss",
    }  # fmt: skip


def test_r_squared_of_equal_values_is_undefined_despite_rounding():
    assert np.isnan(METRICS["r_squared"](cases_of(np.full(3, 0.1), np.ones(3), np.zeros(3, int), 1))).all()


def test_log_loss_clips_at_machine_epsilon():
    same(METRICS["log_loss"](cases_of(np.ones(1), np.zeros(1), np.zeros(1, int), 1)), [36.04365338911715])


@pytest.mark.parametrize(
    ("metrics", "message"),
    [("RMSE", "Did you mean 'rmse'"), ([], "empty"), (["mse", "mse"], "taken"), ({"fold": max}, "taken"), (3, "not 3")],
)
def test_bad_metrics_are_refused(metrics, message):
    with pytest.raises(RvalidError, match=message):
        resolve(metrics)


def test_ordered_classes_are_judged_by_the_log_loss_of_several_classes():
    result = bootstrap(polr("factor(origin) ~ mpg"), dataset("auto"), 5, seed=1)
    fitted_chances = predict(final_fit(result), type="probs").to_numpy()
    own = fitted_chances[np.arange(392), dataset("auto").origin - 1]
    assert summary(result, metrics="log_loss").apparent.item() == pytest.approx(-np.log(own).mean())
