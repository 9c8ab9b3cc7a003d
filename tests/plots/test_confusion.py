import rvalid as rv
from tests.plots.figures import RESULT


def test_confusion_puts_predicted_in_rows_and_actual_in_columns():
    ax = rv.plot_confusion(RESULT)
    cells = {}
    for text in ax.texts:
        x, y = text.get_position()
        cells.setdefault((int(y), int(x)), []).append(text.get_text())
    assert cells == {
        (0, 0): ["True positive", "127", "77.0%"],
        (0, 1): ["False positive", "9", "3.7%"],
        (1, 0): ["False negative", "38", "23.0%"],
        (1, 1): ["True negative", "234", "96.3%"],
    }
