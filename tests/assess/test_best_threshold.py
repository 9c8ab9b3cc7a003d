import numpy as np
import pytest

from rvalid import *
from tests.reference import SAMPLE, same

RISK = glm("sick ~ u + v", binomial)


@pytest.mark.parametrize("rule", [{}, {"rule": "f1"}, {"rule": "sensitivity", "at_least": 0.8}])
@pytest.mark.parametrize("options", [{"k": 4}, {"k": 3, "reps": 2, "sampling_weights": "wt"}])
def test_each_fold_is_called_at_the_threshold_chosen_without_its_rows(rule, options):
    result = cv(RISK, SAMPLE, seed=1, **options)
    table = predictions(result)
    for _, fold in table.groupby(["rep", "fold"]):
        others = predictions(result)[~table.row.isin(fold.row)]
        table.loc[fold.index, "right"] = 1.0 * (
            (fold.predicted >= best_threshold(others, **rule).threshold[0]) == fold.actual
        )
    rates = [np.average(rows.right, weights=rows.get("sampling_weight")) for _, rows in table.groupby("actual")]
    same(best_threshold(result, **rule)[["cv_specificity", "cv_sensitivity"]].iloc[0], rates)


@pytest.mark.filterwarnings("ignore:By this rule")
def test_on_noise_only_the_rows_that_chose_it_beat_chance():
    rng = np.random.default_rng(0)
    found = [best_threshold(np.arange(60) % 2, rng.random(60)).iloc[0, 2:].astype(float) for _ in range(60)]
    own, cross_validated = np.mean(found, axis=0).reshape(2, 2).sum(axis=1)
    assert own > 1.1
    assert cross_validated == pytest.approx(1, abs=0.05)
