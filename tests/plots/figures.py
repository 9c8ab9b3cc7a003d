"""Results to draw, and ways to read what a figure drew."""

import rvalid as rv

HURRICANES, SEASONS, AUTO = (rv.dataset(name) for name in ("hurricanes", "seasons", "auto"))
LOGISTIC, LINE = rv.glm("hurricane ~ temp", rv.binomial), rv.lm("hurricanes ~ temp")
RESULT = rv.cv(LOGISTIC, HURRICANES, k=4, seed=1)
PAIR = rv.cv({"temp": LOGISTIC, 2: rv.glm("hurricane ~ temp + enso", rv.binomial)}, HURRICANES, k=3, reps=2, seed=1)


def drawn(ax, label):
    return next(line for line in ax.lines if line.get_label().startswith(label)).get_xydata()


def segments(ax, label):
    return next(each for each in ax.collections if each.get_label() == label).get_segments()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def band(ax, label):
    return next(each for each in ax.collections if each.get_label() == label).get_paths()[0].vertices
