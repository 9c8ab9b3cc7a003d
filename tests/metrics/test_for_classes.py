import numpy as np
import pytest
from sklearn import metrics as peer

from rvalid.metrics.cases import Cases
from rvalid.metrics.catalogue import by_name
from rvalid.metrics.for_classes import METRICS
from rvalid.responses.binary import Binary
from rvalid.responses.classes import Ordered
from tests.reference import SAMPLE, answers, same

ANSWERS = answers("classes")["metrics"]
ACTUAL, CHANCES = SAMPLE.m.to_numpy() - 1.0, np.array(ANSWERS["probabilities"])
WEIGHTS = SAMPLE.wt.to_numpy()
BY_NAME = {metric.name: metric for metric in METRICS}
each_metric = pytest.mark.parametrize("metric", METRICS, ids=list(BY_NAME))


def cases(actual=ACTUAL, chances=CHANCES, part=None, **weights):
    part = np.zeros(len(actual), int) if part is None else part
    classes = tuple(range(chances.shape[1]))
    response = Ordered(name="m", values=actual, classes=classes, levels=tuple(map(str, classes)))
    return Cases(response, chances, part, part.max() + 1, **weights)


def test_values_are_yardsticks():
    shrunk = CHANCES * [1, 1, 1, 0.125]
    for key, scored in {
        "plain": cases(),
        "weighted": cases(copies=SAMPLE.trials.to_numpy(float)),
        "never_called": cases(chances=shrunk / shrunk.sum(axis=1, keepdims=True)),
    }.items():
        assert {name: BY_NAME[name](scored).item() for name in ANSWERS[key]} == pytest.approx(ANSWERS[key], 1e-9)


def test_fractional_weights_give_scikit_learns_values():
    called, weighted = CHANCES.argmax(axis=1), {"sample_weight": WEIGHTS}
    wanted = {
        "kappa": peer.cohen_kappa_score(ACTUAL, called, **weighted),
        "weighted_kappa": peer.cohen_kappa_score(ACTUAL, called, weights="quadratic", **weighted),
        "mcc": peer.matthews_corrcoef(ACTUAL, called, **weighted),
        "f1": peer.f1_score(ACTUAL, called, average="macro", **weighted),
        "error_rate": peer.zero_one_loss(ACTUAL, called, **weighted),
        "deviance": 2 * peer.log_loss(ACTUAL, CHANCES, **weighted),
    }
    assert {name: BY_NAME[name](cases(sampling=WEIGHTS)).item() for name in wanted} == pytest.approx(wanted, 1e-12)


# Part 1 lacks a class, and part 3 holds only one.
PART = np.where(ACTUAL == 0, np.array([0, 2, 3])[np.arange(70) % 3], np.arange(70) % 3)


@each_metric
def test_parts_are_scored_as_if_alone(metric):
    alone = [metric(cases(ACTUAL[i == PART], CHANCES[i == PART], sampling=WEIGHTS[i == PART])).item() for i in range(4)]
    same(metric(cases(part=PART, sampling=WEIGHTS)), alone)


@each_metric
def test_influence_is_the_derivative_by_each_weight(metric):
    rows = np.flatnonzero(PART < 3)[::3]
    with np.errstate(all="ignore"):
        influence = metric.influence(cases(part=PART, sampling=WEIGHTS))
    for row in rows:
        step = 1e-5 * (np.arange(70) == row)
        up, down = (metric(cases(part=PART, sampling=WEIGHTS + sign * step))[PART[row]] for sign in (1, -1))
        assert influence[row] == pytest.approx((up - down) / 2e-5, abs=1e-8)


@pytest.mark.parametrize("name", ["accuracy", "kappa", "mcc", "balanced_accuracy", "auc", "brier", "log_loss"])
def test_two_classes_give_the_binary_metric(name):
    actual, chance = SAMPLE.sick.to_numpy(float), SAMPLE.u.to_numpy() / 8.01
    both = cases(actual, np.column_stack([1 - chance, chance]))
    binary = Cases(Binary(name="sick", values=actual), chance, both.part, 1)
    same(BY_NAME[name](both), by_name(name, "binary")(binary))
    same(BY_NAME[name].influence(both), by_name(name, "binary").influence(binary))


@pytest.mark.parametrize("name", ["kappa", "mcc", "weighted_kappa", "auc"])
def test_one_class_rightly_called_leaves_agreement_undefined(name):
    scored = cases(np.full(70, 2.0), np.tile([0.1, 0.1, 0.8], (70, 1)), sampling=WEIGHTS)
    assert np.isnan(BY_NAME[name](scored)).all()
