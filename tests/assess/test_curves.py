import numpy as np
import pytest
from sklearn.metrics import precision_recall_curve

from rvalid import *
from tests.reference import SAMPLE, STORM, STORMS, R, same

SICK, TIED = SAMPLE.sick, SAMPLE.u.round()


def test_the_curve_and_its_area_are_procs():
    curve, area = roc(SICK, TIED), auc(SICK, TIED).iloc[0]
    same(
        [curve.sensitivity, curve.specificity, 1 - curve.fpr], [R["roc"]["sensitivity"], *[R["roc"]["specificity"]] * 2]
    )
    assert curve.threshold.tolist() == [np.inf, *sorted(set(TIED), reverse=True)]
    same(
        [area.conf_low, area.estimate, area.conf_high, area.std_error**2], [*R["roc"]["interval"], R["roc"]["variance"]]
    )
    same(best_threshold(SICK, TIED)[["sensitivity", "specificity"]].iloc[0], R["roc"]["youden"])


def test_ties_infinities_and_bad_models():
    assert auc([1, 1, 0, 0], [0.5] * 4).estimate.item() == 0.5
    assert auc([0, 0, 1, 1], [-np.inf, np.inf, 2, np.inf]).estimate.item() == 0.625
    assert roc([0, 1, 1], [1, np.inf, np.inf]).sensitivity.tolist() == [0, 1, 1]
    same(auc(SICK, -TIED).estimate, [1 - R["roc"]["interval"][1]])


def test_the_confusion_table_always_has_four_rows_and_names_the_classes():
    assert confusion([0, 0, 0], [0.1, 0.2, 0.5]).n.tolist() == [0, 1, 2, 0]
    table = confusion(cv(glm("answer ~ u", binomial), SAMPLE, seed=1))
    assert list(zip(table.predicted, table.actual, strict=True)) == [
        ("Yes", "Yes"),
        ("Yes", "no"),
        ("no", "no"),
        ("no", "Yes"),
    ]


def test_repeats_are_averaged():
    found = predictions(cv(STORM, STORMS, reps=3, seed=1))
    same(confusion(found).n, np.mean([confusion(part).n for _, part in found.groupby("rep")], axis=0))


def test_a_curve_for_each_fold_has_that_folds_area():
    result = cv(STORM, STORMS, k=4, reps=2, seed=1)
    curves = roc(result, by="fold").groupby(["rep", "fold"])
    same([np.trapezoid(curve.sensitivity, curve.fpr) for _, curve in curves], result.auc)


def test_a_fold_of_one_class_has_no_auc_and_leaves_the_others_alone():
    result = cv(STORM, STORMS, folds=np.where(STORMS.period == "Mar-Apr", 0, STORMS.year % 2 + 1))
    assert result.auc.isna().tolist() == [True, False, False]
    assert summary(result, metrics="auc").fold_mean.item() == result.auc.mean()


def test_the_precision_recall_curve_is_scikit_learns():
    precision, recall, thresholds = precision_recall_curve(SICK, TIED)
    same(pr_curve(SICK, TIED).iloc[::-1, 1:], np.column_stack([thresholds, recall[:-1], precision[:-1]]))


@pytest.mark.parametrize(
    ("options", "merit"),
    [
        ({"rule": "f1"}, lambda tp, fp, tn, fn: 2 * tp / (2 * tp + fp + fn)),
        ({"rule": "cost", "cost_fn": 5}, lambda tp, fp, tn, fn: -fp - 5 * fn),
        ({"rule": "sensitivity", "at_least": 0.9}, lambda tp, fp, tn, fn: (tp / (tp + fn) >= 0.9, tn, tp)),
        ({"rule": "specificity", "at_least": 0.9}, lambda tp, fp, tn, fn: (tn / (tn + fp) >= 0.9, tp, tn)),
    ],
)
def test_the_best_threshold_is_the_best_of_all(options, merit):
    candidates = sorted(set(SAMPLE.u), reverse=True)
    wanted = max(candidates, key=lambda t: merit(*confusion(SICK, SAMPLE.u, threshold=t).n))
    assert best_threshold(SICK, SAMPLE.u, **options).threshold.item() == wanted


@pytest.mark.parametrize("options", [{"rule": "cost"}, {"at_least": 0.9}, {"rule": "sensitivity"}, {"cost_fp": 2}])
def test_a_rule_and_its_options_go_together(options):
    with pytest.raises(RvalidError, match="with rule="):
        best_threshold(SICK, TIED, **options)


def test_a_linear_model_of_zeros_and_ones_has_a_confusion_table():
    fit = lm("y ~ x", {"y": [0, 0, 1, 0, 1, 1, 1], "x": [1, 2, 3, 4, 5, 6, 7]})
    table = confusion(fit, threshold=0.5)
    assert table.n.tolist() == [3, 1, 2, 1]
    assert table.actual.tolist() == [1, 0, 0, 1]
