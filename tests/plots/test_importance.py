import pytest

from rvalid import *
from tests.reference import SAMPLE, same

MODELS = {"small": lm("y ~ v"), "large": lm("y ~ v + u")}


def test_variables_run_from_the_most_important():
    table = importance(cv(MODELS, SAMPLE, k=3, seed=1))
    ax = plot_importance(table, model="large")
    large = table[table.model == "large"]
    assert [label.get_text() for label in ax.get_yticklabels()] == large.variable.tolist()
    same(ax.lines[0].get_xdata(), large.importance)
    bars = [segment[:, 0] for segment in ax.collections[0].get_segments()]
    same(bars, list(zip(large.importance - large.std_error, large.importance + large.std_error, strict=True)))


def test_a_learning_curve_has_both_kinds_of_value():
    table = learning_curve(MODELS, SAMPLE, sizes=[20, 40], k=3, seed=1)
    held_out, in_sample = plot_learning_curve(table).lines[2:4]
    same([held_out.get_ydata(), in_sample.get_ydata()], [table.estimate[2:], table.apparent[2:]])
    with pytest.raises(RvalidError, match="table from learning_curve"):
        plot_learning_curve(SAMPLE)
