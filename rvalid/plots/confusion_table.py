"""The confusion table as a figure."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from rvalid.assess.curves import confusion
from rvalid.errors import RvalidError
from rvalid.plots.canvas import canvas, finish
from rvalid.plots.inputs import Shown, shown
from rvalid.plots.labels import AS_TYPED, names, response_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PLACES = ((0, 0), (1, 0), (1, 1), (0, 1))  # Column and row, for the rows of `confusion` in order.
_ACROSS, _DOWN = 2.25, 2.65


def plot_confusion(
    x: Any,
    predicted: Any = None,
    *,
    event: Any = None,
    threshold: float | None = None,
    model: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each model's confusion table. In R: ``autoplot(yardstick::conf_mat(...), type = "heatmap")``.

    Each cell shows its count, and is shaded by its share of the actual class, which is given as a percentage.

    Parameters
    ----------
    x, predicted, event, threshold
        As for `confusion`.
    model, ax
        As for `plot_roc`.

    Examples
    --------
    >>> ax = plot_confusion(["no", "no", "yes", "yes"], [0.1, 0.6, 0.7, 0.9])
    >>> [label.get_text() for label in ax.get_xticklabels()]
    ['yes', 'no']
    """
    models = shown(confusion(x, predicted, event=event, threshold=threshold), x, predicted, event, model)
    if len({each.held.response.classes for each in models}) > 1:
        raise RvalidError("The models have different classes or events. Draw one at a time, naming it with model=.")
    across = 2 if len(models) == 4 else min(len(models), 3)
    down, several = -(-len(models) // across), len(models) > 1
    ax = canvas(ax, *((1.2 + 2.3 * across, 0.6 + 2.4 * down) if several else (4.2, 3.6)))
    cuts = [f"{each.held.cut(threshold):.4g}" for each in models]
    for i, (each, title) in enumerate(zip(models, names((each.held.label for each in models), 28), strict=True)):
        left, top = _ACROSS * (i % across), _DOWN * (i // across)
        _block(ax, each, left, top)
        if several:
            title += f" (at {cuts[i]})" * (len(set(cuts)) > 1)
            ax.text(left + 1, top - 0.06, title, ha="center", va="bottom", fontsize="small", **AS_TYPED)
    classes = names(models[0].held.response.classes[::-1], 12)
    ax.set_xticks([_ACROSS * i + at for i in range(across) for at in (0.5, 1.5)], classes * across, **AS_TYPED)
    ax.set_yticks([_DOWN * i + at for i in range(down) for at in (0.5, 1.5)], classes * down, **AS_TYPED)
    ax.set(xlim=(0, _ACROSS * (across - 1) + 2), ylim=(_DOWN * (down - 1) + 2, -0.45 * several))
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    ax.grid(False)
    response = response_of(models[0].held.response)
    return finish(
        ax,
        "Actual" + f" {response}" * (response != "actual"),
        "Predicted" + f" (threshold {cuts[0]})" * (len(set(cuts)) == 1),
    )


def _block(ax: Axes, each: Shown, left: float, top: float) -> None:
    from matplotlib import colormaps
    from matplotlib.patches import Rectangle

    counts = each.table.n.tolist()
    for (column, row), outcome, n, other in zip(_PLACES, each.table.outcome, counts, counts[::-1], strict=True):
        share = n / (n + other) if n else 0.0
        x, y, ink = left + column, top + row, "white" if share > 0.65 else "black"
        ax.add_patch(
            Rectangle((x, y), 1, 1, facecolor=colormaps["Blues"](0.05 + 0.85 * share), edgecolor="white", lw=2)
        )
        style: dict[str, Any] = {"ha": "center", "va": "center", "color": ink, **AS_TYPED}
        ax.text(x + 0.5, y + 0.24, outcome.capitalize(), fontsize="small", **style)
        ax.text(x + 0.5, y + 0.51, f"{n:,.1f}".removesuffix(".0"), fontsize="x-large", **style)
        ax.text(x + 0.5, y + 0.77, f"{share:.1%}" * (n + other > 0), fontsize="small", **style)
