"""The Axes to draw on, the looks that tell series apart, and the labels and legend that finish a figure."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakSet

import numpy as np

from rvalid.errors import RvalidError
from rvalid.plots.labels import AS_TYPED, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
else:
    Axes = Any  # For annotations, since matplotlib is imported only when something is drawn.

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness. Their yellow is too pale.
BLUE = "#0072B2"
VERMILION = "#D55E00"
GREEN = "#009E73"
PURPLE = "#CC79A7"
ORANGE = "#E69F00"
SKY = "#56B4E9"
GREY = "0.45"
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.9, "zorder": 1.5}

SQUARE = 5.6, 4.6  # Wider than square Axes need: the layout engine clips them if their width is what binds.

DETACHED: Any = object()
"""Passed as `ax`, it asks for a new figure that pyplot knows nothing of."""

_COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, "#555555")
_DASHES = ("-", (0, (5, 1.5)), (0, (5, 1.2, 1, 1.2)), (0, (1, 1)), (0, (3, 1, 1, 1, 1, 1)), (0, (9, 2)))
_MARKERS = "os^Dv"
_series: WeakSet[Any] = WeakSet()  # The lines that have used up a look.
_unfinished: WeakSet[Any] = WeakSet()  # The Axes made here, until they get their legend.


class Look(NamedTuple):
    color: str
    linestyle: Any
    marker: str


def canvas(ax: Any, width: float = 6, height: float = 3.8) -> Axes:
    """The caller's Axes, or those of a new figure, which `finish` makes taller by its legend.

    Call it after everything that may refuse the input, so that an error leaves no figure open.
    """
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    if isinstance(ax, Axes):
        return ax
    if ax is DETACHED:
        figure = Figure((width, height), layout="constrained")
    elif ax is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=(width, height), layout="constrained")
    else:
        raise RvalidError(f"ax must be one matplotlib Axes, as from plt.subplots(), not {type(ax).__name__}.")
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    _unfinished.add(axes)
    return axes


def panels(ax: Any, count: int, across: int, size: tuple[float, float], for_one: str) -> list[Axes]:
    """As `canvas`, with an Axes for each panel. `for_one` tells the caller how to ask for a single panel."""
    if ax is not None and ax is not DETACHED:
        if np.size(ax) != count:
            raise RvalidError(f"ax must hold an Axes for each of the {count} panels. {for_one}")
        return [canvas(each) for each in np.ravel(ax)]
    first = canvas(ax, *size)
    figure = first.figure
    first.remove()
    axes = [figure.add_subplot(math.ceil(count / across), across, place + 1) for place in range(count)]
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
    return axes


def next_look(ax: Axes) -> Look:
    """A look that no series on these Axes has yet, so that figures can be laid over one another."""
    i = sum(line in _series for line in ax.lines)
    return Look(_COLOURS[i % len(_COLOURS)], _DASHES[i % len(_DASHES)], _MARKERS[i % len(_MARKERS)])


def series(ax: Axes, x: Any, y: Any, look: Look, **style: Any) -> None:
    """Draw the line or points that use up a look."""
    style = {"markersize": 4.5, "linewidth": 1.6, **look._asdict(), **style}
    _series.update(ax.plot(x, y, **style))


def lines(ax: Axes, paths: Any, **style: Any) -> None:
    """Many thin lines as one artist."""
    from matplotlib.collections import LineCollection

    ax.add_collection(LineCollection(paths, **{"linewidth": 0.6, "zorder": 1} | style))
    ax.autoscale_view()


def dots(count: int) -> dict[str, Any]:
    """The style of points, which shrink and fade as they grow in number."""
    style = {"linestyle": "none", "markeredgewidth": 0}
    if count <= 100:
        return style | {"markersize": 5.5, "alpha": 0.95}
    if count <= 1000:
        return style | {"markersize": 4, "alpha": 0.65}
    return style | {"markersize": 2.8, "alpha": 0.45}


def whole_ticks(axis: Any) -> None:
    from matplotlib.ticker import MaxNLocator, StrMethodFormatter

    axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def date_ticks(axis: Any) -> None:
    """For days since 1970."""
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    locator = AutoDateLocator()  # type: ignore[no-untyped-call]
    axis.set_major_locator(locator)
    axis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]


def named_ticks(axis: Any, labels: list[str], most: int, **style: Any) -> None:
    """Labels at 0, 1, 2 and so on, skipping evenly if there are too many."""
    step = math.ceil(len(labels) / most)
    axis.set_ticks(np.arange(0, len(labels), step), labels[::step], **AS_TYPED, **style)


def unit_square(ax: Axes) -> None:
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), box_aspect=1)


def finish(ax: Axes, xlabel: str, ylabel: str, note: str = "", corner: str = "best") -> Axes:
    """Label the axes, and add a legend headed by the note.

    The legend goes below the Axes, clear of the data, if the figure has a layout engine to make room for it there.
    """
    from matplotlib.lines import Line2D

    ax.set_xlabel(plain(xlabel, 64, 1), **AS_TYPED)
    ax.set_ylabel(plain(ylabel, 44), **AS_TYPED)
    handles, labels = _legend_entries(ax)
    if not handles and not note:
        return ax
    place = _below(ax, labels) if ax.figure.figure.get_layout_engine() else {"loc": corner, "edgecolor": "none"}
    legend = ax.legend(
        handles, labels, title=note or None, fontsize="small", title_fontsize="small", handlelength=2.6, **place
    )
    for text in (*legend.get_texts(), legend.get_title()):
        text.set(**AS_TYPED)
    for handle in legend.legend_handles:
        if isinstance(handle, Line2D):  # Faint points would be lost in a legend.
            handle.set_alpha(max(handle.get_alpha() or 1, 0.6))
    if ax in _unfinished:
        _unfinished.discard(ax)
        figure = ax.figure.figure
        figure.set_figheight(figure.get_figheight() + legend.get_window_extent().height / figure.dpi)
    return ax


def _legend_entries(ax: Axes) -> tuple[list[Any], list[str]]:
    """Every series, and then one guide for each label, since series may each have drawn the same guide."""
    entries = list(zip(*ax.get_legend_handles_labels(), strict=True))
    guides = {label: handle for handle, label in entries if handle not in _series}
    handles = [handle for handle, _ in entries if handle in _series]
    labels = [label for handle, label in entries if handle in _series]
    return [*handles, *guides.values()], [*labels, *guides]


def _below(ax: Axes, labels: list[str]) -> dict[str, Any]:
    """The legend's place under the axis label, in as few rows as the width allows."""
    from matplotlib.font_manager import FontProperties

    em = FontProperties(size="small").get_size_in_points() * ax.figure.dpi / 72
    under = ax.xaxis.get_tightbbox() or ax.bbox
    beside = ax.yaxis.get_tightbbox() or ax.bbox
    room = (ax.get_position(original=True).width * ax.figure.bbox.width - max(0, beside.width - 6 * em)) / em
    widest = max((len(line) for label in labels for line in label.split("\n")), default=0)
    rows = math.ceil(len(labels) / max(1, room // (0.52 * widest + 4)))
    return {
        "loc": "upper center",
        "bbox_to_anchor": (0.5, 0),
        "borderaxespad": (ax.bbox.y0 - under.y0) / em + 0.4,
        "ncols": math.ceil(len(labels) / rows) if labels else 1,
        "columnspacing": 1.4,
        "frameon": False,
    }
