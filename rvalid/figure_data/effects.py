"""Each predictor's effect on a fit's linear predictor, with the other predictors held at typical values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.families import UNNAMED_RATIO
from rvalid.figure_data.contrasts import LinkDifference, contrasts, family_of, has_linear_predictor, members_of
from rvalid.figure_data.predictor_roles import PredictorRoles, predictor_roles
from rvalid.fits.given_fits import as_fit
from rvalid.formula.syntax import deparse, names_in
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Factor, Numbers, UnseenLevelError, Value, as_factor, vector
from rvalid.models.base.abilities import HasCoefficients, HasInference
from rvalid.models.base.model import Fit
from rvalid.models.base.trained import Trained
from rvalid.models.base.wrappers import without_random_effects
from rvalid.quantiles import critical
from rvalid.text import clip, quoted

MOST_PANELS = 30

_GRID = 200
_SURFACE_GRID = 40
_MOST_LEVELS = 20  # Of a number that the formula makes into a factor. With more, it is drawn as a curve.
_MOST_LINES = 6
_MOST_CENTRING = 2000
_MOST_MARKED = 300
_TOO_FAR = 0.1  # From the nearest row, as a share of each axis. A surface is not drawn there, as in mgcv.


class EffectLine(NamedTuple):
    """`band` has the lower and the upper confidence limits, if the fit has valid ones."""

    label: str
    estimate: Floats
    band: tuple[Floats, Floats] | None


class EffectCurves(NamedTuple):
    """Curves along `x`, or points at `levels`. `marks` are some of the values in the data."""

    name: str
    x: Floats
    lines: list[EffectLine]
    levels: tuple[str, ...] = ()
    marks: Floats = np.empty(0)
    is_date: bool = False


class EffectSurface(NamedTuple):
    """`estimate` has a row for each of `y`. `marks` are some of the points in the data."""

    names: tuple[str, str]
    label: str
    x: Floats
    y: Floats
    estimate: Floats
    marks: Floats


class Effects(NamedTuple):
    """`scale` says what an effect is a change in, and `ratio_name` what its exponential is, if that has a name."""

    panels: list[EffectCurves | EffectSurface]
    scale: str
    ratio_name: str
    notes: list[str]


def effects(fit: Any, predictors: Sequence[str] | None, level: float) -> Effects:
    """A number's effect is measured from its mean over the rows, and a factor's from its first level."""
    fit = as_fit(fit, "plot_effects")
    if not fit.trained.can(HasCoefficients):
        raise RvalidError(
            f"plot_effects needs a regression, and {fit.model!r} has no coefficients. To see which predictors matter "
            "use importance."
        )
    if fit.sample.table.n == 0:
        raise RvalidError(
            "A saved or published model has no rows to take the predictors' ranges from. "
            "Draw recalibrate(model, data) instead."
        )
    trained = without_random_effects(fit.trained) or fit.trained
    roles = predictor_roles(trained, fit.sample.table)
    wanted = _chosen(roles.predictors, predictors)
    has_bands = not trained.why_no_inference and not trained.choices
    drawing = _Drawing(trained, _observed(fit, trained), fit.sample.table, level if has_bands else None)
    panels: list[EffectCurves | EffectSurface] = []
    for name in wanted:
        pair = next((pair for pair in roles.surfaces if name in pair), None)
        if pair is None or not all(drawing.is_curve(each, roles) for each in pair):
            panels.append(drawing.effect(name, roles))
        elif name == next(each for each in wanted if each in pair):
            panels += drawing.surfaces(pair, roles)
    return Effects(panels, *_scale(fit, trained), _notes(wanted, roles, has_bands))


def _chosen(known: list[str], given: Any) -> list[str]:
    if not known:
        raise RvalidError("The fit uses no predictor, so it has no effects to draw.")
    wanted = known if given is None else list(dict.fromkeys(np.ravel(np.array(given, object)).tolist()))
    if unknown := [name for name in wanted if name not in known]:
        raise RvalidError(f"The fit does not use {quoted(unknown, last='or')}. Its predictors are {quoted(known)}.")
    if not 0 < len(wanted) <= MOST_PANELS:
        raise RvalidError(
            f"plot_effects draws from 1 to {MOST_PANELS} predictors, not {len(wanted):,}. Name some, as in "
            f"predictors={known[:2]!r}."
        )
    return wanted


def _observed(fit: Fit, trained: Trained) -> dict[str, Value]:
    """The columns that prediction needs, each without its gaps."""
    columns = fit.sample.table.columns
    needed = dict.fromkeys(name for node in trained.needs() for name in names_in(node) if name in columns)
    return {name: columns[name].take(np.flatnonzero(~columns[name].missing())) for name in needed}


@dataclass(frozen=True, eq=False)
class _Drawing:
    """`level` is None where the fit's intervals would not hold."""

    trained: Trained
    observed: dict[str, Value]
    table: Table
    level: float | None

    def is_curve(self, name: str, roles: PredictorRoles) -> bool:
        value = self.observed[name]
        most = _MOST_LEVELS if name in roles.in_factors else 2
        return isinstance(value, Numbers) and len(np.unique(value.values)) > most

    def effect(self, name: str, roles: PredictorRoles) -> EffectCurves:
        value = self.observed[name]
        if not self.is_curve(name, roles):
            levels, rows = _levels(value)
            baseline = np.eye(1, len(rows))[0]
            lines = self._lines({name: value.take(rows)}, len(rows), baseline, roles.partners(name), roles)
            return EffectCurves(name, np.arange(len(rows), dtype=float), lines, levels)
        assert isinstance(value, Numbers)
        try:
            grid = np.linspace(value.values.min(), value.values.max(), _GRID)
            return self._curve(name, Numbers(grid, "date" if value.kind == "date" else "numeric"), roles)
        except UnseenLevelError:  # factor(x) has no level between the values that were seen.
            return self._curve(name, replace(value, values=_evenly(np.unique(value.values), _GRID)), roles)

    def _curve(self, name: str, grid: Numbers, roles: PredictorRoles) -> EffectCurves:
        x, value = grid.values, self.observed[name]
        assert isinstance(value, Numbers)
        centring = _evenly(np.sort(value.values), _MOST_CENTRING)
        baseline = np.append(np.zeros(len(x)), np.full(len(centring), 1 / len(centring)))
        varied: dict[str, Value] = {name: replace(grid, values=np.append(x, centring))}
        lines = self._lines(varied, len(x), baseline, roles.partners(name), roles)
        return EffectCurves(name, x, lines, (), _evenly(centring, _MOST_MARKED), value.kind == "date")

    def surfaces(self, pair: tuple[str, str], roles: PredictorRoles) -> list[EffectSurface]:
        from scipy.spatial import KDTree

        points = np.column_stack([vector(self.table.columns[name]) for name in pair])
        points = points[np.isfinite(points).all(axis=1)]
        low, high = points.min(axis=0), points.max(axis=0)
        points = _evenly(points, _MOST_CENTRING)
        x, y = np.linspace(low, high, _SURFACE_GRID).T
        grid = np.column_stack([each.ravel() for each in np.meshgrid(x, y)])
        every = np.vstack([grid, points])
        varied: dict[str, Value] = {name: Numbers(own) for name, own in zip(pair, every.T, strict=True)}
        baseline = np.append(np.zeros(len(grid)), np.full(len(points), 1 / len(points)))
        is_near = KDTree(points / (high - low)).query(grid / (high - low))[0] < _TOO_FAR
        lines = replace(self, level=None)._lines(varied, len(grid), baseline, roles.partners(*pair), roles)
        heights = [np.where(is_near, line.estimate, np.nan).reshape(len(y), len(x)) for line in lines]
        marks = _evenly(points, _MOST_MARKED)
        return [EffectSurface(pair, line.label, x, y, own, marks) for line, own in zip(lines, heights, strict=True)]

    def _lines(
        self, varied: dict[str, Value], shown: int, baseline: Floats, partners: list[str], roles: PredictorRoles
    ) -> list[EffectLine]:
        """The first rows of `varied`, less the mean that `baseline` weighs, at some values of the first partner."""
        n = len(baseline)
        held = {name: value.take(np.full(n, _typical_row(value))) for name, value in self.observed.items()}
        lines = []
        for setting, fixed in self._settings(partners[0], roles, n) if partners else [("", {})]:
            for found in contrasts(self.trained, Table(held | fixed | varied, n, self.table.header), shown, baseline):
                lines.append(
                    EffectLine(", ".join(filter(None, [setting, found.label])), found.estimate, self._band(found))
                )
        return lines

    def _settings(self, name: str, roles: PredictorRoles, n: int) -> list[tuple[str, dict[str, Value]]]:
        """A factor at its commonest levels, or a number at its quartiles."""
        value = self.observed[name]
        if self.is_curve(name, roles):
            assert isinstance(value, Numbers)
            quartiles = np.unique(np.quantile(value.values, [0.25, 0.5, 0.75], method="lower"))
            rows = np.argmax(value.values == quartiles[:, None], axis=1)
            labels = as_factor(value.take(rows)).levels if value.kind == "date" else [f"{at:.4g}" for at in quartiles]
        else:
            levels, rows = _levels(value)
            codes = as_factor(value).codes
            common = np.sort(np.argsort(-np.bincount(codes)[codes[rows]], kind="stable")[:_MOST_LINES])
            labels, rows = [levels[i] for i in common], rows[common]
        return [
            (f"{name} = {label}", {name: value.take(np.full(n, row))}) for label, row in zip(labels, rows, strict=True)
        ]

    def _band(self, found: LinkDifference) -> tuple[Floats, Floats] | None:
        if self.level is None or found.std_error is None:
            return None
        half = critical(self.level, found.df) * found.std_error
        return found.estimate - half, found.estimate + half


def _levels(value: Value) -> tuple[tuple[str, ...], Ints]:
    """The levels that occur, and a row that has each."""
    factor = as_factor(value)
    codes, rows = np.unique(factor.codes, return_index=True)
    return tuple(factor.levels[code] for code in codes), rows


def _typical_row(value: Value) -> int:
    """One with the commonest level, or with the median."""
    if isinstance(value, Factor):
        return int(np.argmax(value.codes == np.bincount(value.codes).argmax()))
    first = value.values.reshape(len(value), -1)[:, 0]
    return int(np.argpartition(first, (len(first) - 1) // 2)[(len(first) - 1) // 2])


def _evenly(values: Floats, most: int) -> Floats:
    """At most so many of the values, from the middles of equal runs."""
    return values if len(values) <= most else values[((np.arange(most) + 0.5) * len(values) / most).astype(int)]


def _scale(fit: Fit, trained: Trained) -> tuple[str, str]:
    final = members_of(trained)[0]
    family, inference = fit.model.traits.family or family_of(final), trained.can(HasInference)
    response = final.design.terms.response
    if not has_linear_predictor(final):
        return "the prediction", ""
    if family is not None and family.link == "identity" and response is not None:
        return clip(deparse(response)), ""
    ratio = inference.ratio_name if inference else family.ratio_name if family else fit.model.traits.ratio_name
    if ratio == UNNAMED_RATIO:
        ratio = ""
    return f"the linear predictor ({family.link})" if family else "the linear predictor", ratio


def _notes(names: list[str], roles: PredictorRoles, has_bands: bool) -> list[str]:
    notes = []
    if any(len(roles.partners(name)) > 1 for name in names):
        notes.append("Other predictors are at their median or commonest level")
    if not has_bands:
        notes.append("No bands: they would ignore the penalty, selection or imputation")
    return notes
