"""A row for each prediction."""

import json
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import choice
from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.frames import PerRow, as_frame, column
from rvalid.metrics.catalogue import names_for
from rvalid.models.base.abilities import HasResiduals
from rvalid.models.base.model import Fit
from rvalid.resampling.pairs import for_pairs
from rvalid.results.held_out import HeldOut
from rvalid.results.pairs import columns_of_pairs
from rvalid.results.roles import COLUMNS, STATED, with_roles
from rvalid.results.saved_tables import columns_for_reading
from rvalid.results.sources import Source, held_out_of
from rvalid.results.stacking import repeated, stack
from rvalid.results.validation import Validation, is_result


def predictions(
    x: Source,
    *,
    actual: PerRow | None = None,
    predicted: PerRow | None = None,
    counts: PerRow | None = None,
    groups: PerRow | None = None,
    sampling_weights: PerRow | None = None,
    time: PerRow | None = None,
    horizon: PerRow | None = None,
    event: Hashable = None,
) -> pd.DataFrame:
    """The held-out predictions, or your own as the same table. In R: ``tune::collect_predictions``.

    This is the table to save: every verb reads it back, whole or filtered.

    Parameters
    ----------
    x
        A result, a fit, or a frame of your own. A fit gives in-sample predictions, and a forest out-of-bag ones.
    actual, predicted
        For a frame, the columns of outcomes and of predictions, if they have other names.
    counts, groups, sampling_weights
        For a frame, the columns that say how many cases a row stands for, which cluster it is in, and how many of
        the population.
    time, horizon
        For a frame of censored times, the follow-up, and by when `predicted` is the risk: a number or a column.
        `actual` is then the status.
    event
        For a frame, the value of `actual` that counts as the event.

    Returns
    -------
    DataFrame
        `model`, `rep`, `fold`, `row`, `actual` and `predicted`, with `weight` for binomial trials, `group` for
        a run with groups, `sampling_weight` for one with those, and `family` for a Gamma or inverse Gaussian model.
        `row` is the index label, or the position where labels repeat. A binary `actual` is 1 for the event, and
        `predicted` is its probability. Columns that start with ``rvalid_`` hold what else is needed to read the
        table back, such as the names of the classes or the run's threshold: keep them. A frame whose columns you
        name keeps its others, for ``by=``.

    Examples
    --------
    >>> predictions(loocv(lm("mpg ~ horsepower"), dataset("auto"))).predicted.head(2).round(2).tolist()
    [19.42, 13.88]
    >>> cells = {"sick": [0, 1, 0, 1], "risk": [0.2, 0.2, 0.7, 0.7], "n": [80, 20, 20, 80]}
    >>> auc(predictions(cells, actual="sick", predicted="risk", counts="n")).estimate.item()
    0.8
    """
    given = (actual, predicted, counts, groups, sampling_weights, time, horizon)
    roles = {
        role: each for role, each in zip(("actual", "predicted", *COLUMNS), given, strict=True) if each is not None
    }
    if not roles:
        return _table((each, _columns(each) | _for_pairs(each)) for each in held_out_of(x, event=event, to_score=False))
    if isinstance(x, Fit) or is_result(x):
        raise RvalidError(f"{next(iter(roles))}= names a column of your own table. A result or a fit knows its own.")
    frame = as_frame(x, "The table of predictions")
    by_model = held_out_of(with_roles(frame, roles), event=event, to_score=False)
    return _table((each, _with_other_columns(each, frame, roles)) for each in by_model)


def _table(by_model: Iterable[tuple[HeldOut, dict[str, Any]]]) -> pd.DataFrame:
    """Unlike other verbs' tables, it has no column `event`: `actual` says which cases had it."""
    tables = list(by_model)
    table = stack((each.label, columns) for each, columns in tables)
    if tables[0][0].scheme.in_sample:
        table.attrs["in_sample"] = True
    return table


def _with_other_columns(held_out: HeldOut, frame: pd.DataFrame, roles: Mapping[str, Any]) -> dict[str, Any]:
    """A column whose name is taken by a role is kept as 'group.1' or the like."""
    columns = _columns(held_out)
    columns[STATED] = _stated(columns)
    named = {each for each in roles.values() if isinstance(each, str)}
    taken = {COLUMNS.get(role, role) for role in roles} - named
    for name in frame.columns.drop("model", errors="ignore"):
        if name in taken or name not in columns:
            columns[f"{name}.1" if name in taken else name] = column(frame, name).array[held_out.positions]
    return columns


def _stated(columns: Mapping[str, Any]) -> Any:
    return repeated(json.dumps([name for name in COLUMNS.values() if name in columns]), len(columns["row"]))


def _for_pairs(held_out: HeldOut) -> dict[str, Any]:
    """What the AUC needs, if the response has one and these folds are too small for it."""
    if "auc" not in names_for([held_out.response]):
        return {}
    paired = for_pairs(held_out)
    return {} if paired is held_out else columns_of_pairs(held_out, paired)


def _columns(held_out: HeldOut, **more: Floats) -> dict[str, Any]:
    row, part = held_out.row, held_out.part
    response = held_out.response.take(row)
    no_fold = pd.arrays.IntegerArray(np.zeros(len(row), np.int64), np.ones(len(row), bool))
    columns = {
        "rep": held_out.reps[part],
        "fold": no_fold if held_out.folds is None else held_out.folds[part],
        "row": held_out.labels[row],
        **response.saved_columns(held_out.predictions),
    }
    if response.trials is not None:
        columns["weight"] = response.trials
    if held_out.groups is not None:
        columns["group"] = held_out.groups.array[row]
    columns |= more
    if held_out.sampling_weights is not None:
        columns["sampling_weight"] = held_out.sampling_weights[row]
    if (ahead := held_out.ahead) is not None:
        columns["ahead"] = ahead
    if response.trials is not None and (response.levels or not response.classes):  # They are no binomial trials.
        columns[STATED] = _stated(columns)
    return columns | columns_for_reading(held_out, columns)


def residuals(x: Source, type: str | None = None) -> pd.DataFrame:
    """The predictions, with a `residual` column. In R: ``residuals``.

    Parameters
    ----------
    x
        A result, a fit, or a frame with `actual` and `predicted`.
    type
        ``"response"`` (actual − predicted), ``"pearson"`` or ``"deviance"``, and for a fit ``"working"``. The
        default is ``"response"``, except for the fit of a glm, where it is R's ``"deviance"``.

    Examples
    --------
    >>> residuals(loocv(lm("mpg ~ horsepower"), dataset("auto"))).residual.head(2).round(2).tolist()
    [-1.42, 1.12]
    """
    by_model = held_out_of(x, to_score=False)
    if isinstance(x, Fit) and (own := x.trained.can(HasResiduals)):
        values = own.residuals(own.usual_residual if type is None else type)
        return _table([(by_model[0], _columns(by_model[0], residual=values))])
    kind = "response" if type is None else choice("type", type, ["deviance", "pearson", "working", "response"])
    knows_family = isinstance(x, Validation | Fit) or all(each.response.family.has_own_deviance for each in by_model)
    if kind != "response" and not knows_family:
        raise RvalidError(f"type={kind!r} needs the model's family, which this table lacks. Pass the result itself.")
    return _table((each, _columns(each, residual=_residuals(each, kind))) for each in by_model)


def _residuals(held_out: HeldOut, kind: str) -> Floats:
    if kind == "working":
        raise RvalidError("Working residuals belong to the fit of a glm. Use type='response', 'pearson' or 'deviance'.")
    if kind != "response" and held_out.response.scale == "probabilities":
        held_out.require_probabilities(f"type={kind!r}")
    return held_out.response.take(held_out.row).residuals(held_out.predicted, kind)
