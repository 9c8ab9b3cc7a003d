"""Whatever a verb is given, as one `Held` for each model: a result, a fit, a frame or two vectors."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Floats
from rvalid.errors import RvalidError, warn
from rvalid.formula.values.columns import to_value
from rvalid.formula.values.misreads import without_escape
from rvalid.formula.values.vectors import Factor, Value
from rvalid.frames import as_frame, as_vector, check_same_order, column, row_labels
from rvalid.models.fits import Fit
from rvalid.models.forests import Forest
from rvalid.models.model import Model
from rvalid.models.outcomes import Outcome, binary_outcome, is_classes, numeric_outcome
from rvalid.resampling.assessment import Held, single_fold
from rvalid.resampling.validation import Validation, record_of, repeated
from rvalid.text import clip, counted, quoted

_COLUMNS = ("model", "rep", "fold", "row", "actual", "predicted", "weight", "group", "family", "residual")
SAVED_FAMILIES = ("Gamma", "inverse_gaussian")
"""The families whose deviance a table of predictions could not otherwise tell."""
_UNNAMED = "predicted"


def helds_of(x: Any, predicted: Any = None, event: Any = None, *, classes: bool | None = None) -> list[Held]:
    """`classes` says whether a plain frame's `actual` is binary. By default its values decide."""
    if isinstance(x, Validation | Fit):
        if predicted is not None:
            raise RvalidError(
                "A result or a fit brings its own predictions. Pass options by name, as in threshold=0.3."
            )
        helds = [_of_fit(x)] if isinstance(x, Fit) else [run.held() for run in record_of(x, "This").runs]
        for held in helds:
            if event is not None and event != held.outcome.classes[1] and str(event) not in held.outcome.levels[1:]:
                raise RvalidError(
                    f"The model's event is {held.outcome.classes[1]!r}. For another, pass event= to the model."
                )
        return helds
    if isinstance(x, Model):
        raise RvalidError(f"{x!r} has no predictions yet. Pass it to cv with data, or call .fit(data).")
    return _of_frame(_as_predictions(x, predicted), event, classes)


def _of_fit(fit: Fit) -> Held:
    if isinstance(getattr(fit._trained.final, "model", None), Forest):
        warn("A forest fits its own training rows almost perfectly, so in-sample figures flatter it. Use oob(fit).")
    threshold = 0.0 if fit.model.gives_scores else None
    return single_fold(
        fit.model.label, fit._sample.outcome, row_labels(fit._frame)[fit._rows], fit._fitted(), threshold=threshold
    )


def _as_predictions(x: Any, predicted: Any) -> pd.DataFrame:
    if predicted is None:
        if not (hasattr(x, "columns") or isinstance(x, Mapping)):
            raise RvalidError(
                "Expected a result, a fit, a frame with columns 'actual' and 'predicted', or two vectors, "
                f"not one {type(x).__name__}."
            )
        frame = as_frame(x, "The table of predictions")
        if "n_test" in frame.columns and "actual" not in frame.columns:
            record_of(frame, "This")
        return frame
    actual, scores = as_vector(x, "actual"), as_vector(predicted, "predicted (the event's probability or score)")
    if len(actual) != len(scores) or len(actual) == 0:
        raise RvalidError(f"actual has {len(actual):,} values and predicted {len(scores):,}; they must pair up.")
    if isinstance(x, pd.Series) and isinstance(predicted, pd.Series):
        check_same_order(actual.index, scores.index, "actual and predicted")
    return pd.DataFrame({"actual": actual.array, "predicted": scores.array}, index=actual.index, copy=False)


def _of_frame(frame: pd.DataFrame, event: Any, classes: bool | None) -> list[Held]:
    actual, predicted = (to_value(column(frame, name), name) for name in ("actual", "predicted"))
    frame = _without_namesakes(frame)
    keys = [frame[name] for name in ("model", "rep") if name in frame.columns]
    if keys and "row" not in frame.columns:
        frame = frame.assign(row=frame.groupby(keys, dropna=False, sort=False).cumcount().to_numpy())
    labels = None if "row" in frame.columns else row_labels(frame)
    if (absent := actual.missing() | predicted.missing()).any():
        if absent.all():
            raise RvalidError("No rows have both actual and predicted.")
        warn(f"Dropped {counted(int(absent.sum()), 'row')} where actual or predicted is missing.")
    kept: Any = np.flatnonzero(~absent) if absent.any() else slice(None)
    frame, labels = frame.iloc[kept], None if labels is None else labels[kept]
    outcome = _outcome(frame, actual.take(kept), event, classes)
    scores = _scores(predicted.take(kept), outcome)
    if "model" not in frame.columns:
        return [_one_model(_UNNAMED, frame, labels, outcome, scores)]
    codes, names = pd.factorize(column(frame, "model"), use_na_sentinel=False)
    parts = (np.flatnonzero(codes == i) for i in range(len(names)))
    return [
        _one_model(name, frame.iloc[rows], None, outcome.take(rows), scores[rows])
        for name, rows in zip(names.tolist(), parts, strict=True)
    ]


def _without_namesakes(frame: pd.DataFrame) -> pd.DataFrame:
    """In a table of the user's own, `weight` may be kilograms and `group` a treatment."""
    special = [name for name in ("weight", "group") if name in frame.columns]
    if special and not set(frame.columns) <= set(_COLUMNS) and not {"rep", "fold", "row"} <= set(frame.columns):
        warn(
            f"Ignored {quoted(special)}, which in a table with other columns may mean anything. To have 'weight' "
            "count cases or 'group' cluster the errors, pass only those columns with 'actual' and 'predicted'."
        )
        return frame.drop(columns=special)
    return frame


def _outcome(frame: pd.DataFrame, actual: Value, event: Any, classes: bool | None) -> Outcome:
    trials = None
    if "weight" in frame.columns:
        trials = numeric_outcome("weight", to_value(column(frame, "weight"), "weight")).values
        if len(odd := trials[~((trials >= 0) & (trials < np.inf) & (trials == np.rint(trials)))]) or not trials.any():
            raise RvalidError(f"The column 'weight' counts cases, so it must be whole numbers, not {[*odd, 0][0]:g}.")
    if isinstance(actual, Factor) or event is not None or (classes is not False and is_classes(actual)):
        return replace(binary_outcome("actual", actual, event, one_class=True), trials=trials)
    outcome = replace(numeric_outcome("actual", actual), trials=trials)
    if np.isinf(outcome.values).any():
        raise RvalidError("The column 'actual' has infinite values.")
    if (
        trials is not None
        and outcome.values.min() >= 0
        and outcome.values.max() <= 1
        and (classes is not False or "row" in frame.columns)
    ):
        return replace(outcome, kind="binary", family="binomial")
    if classes and len(np.unique(outcome.values)) == 2:
        binary_outcome("actual", actual, None)
    return outcome


def _scores(predicted: Value, outcome: Outcome) -> Floats:
    if not isinstance(predicted, Factor):
        return predicted.values
    if outcome.levels and set(predicted.used()) <= set(outcome.levels):
        return predicted.recode(outcome.levels).codes.astype(float)
    raise RvalidError(
        without_escape(predicted.suspicion)
        if predicted.suspicion
        else f"predicted must be numbers, or classes that actual has, but it holds {quoted(predicted.used(), 3)}."
    )


def _one_model(label: Any, frame: pd.DataFrame, labels: pd.Index | None, outcome: Outcome, predicted: Floats) -> Held:
    groups = column(frame, "group") if "group" in frame.columns else None
    if groups is not None and groups.isna().any():
        raise RvalidError("The column 'group' has missing values. Fill them in, or drop the column.")
    if "family" in frame.columns and outcome.kind == "numeric" and str(frame["family"].iloc[0]) in SAVED_FAMILIES:
        outcome = replace(outcome, family=frame["family"].iloc[0])
    held = single_fold(
        label, outcome, pd.RangeIndex(len(frame)) if labels is None else labels, predicted, groups=groups
    )
    if labels is None:
        row, labels = pd.factorize(column(frame, "row"), use_na_sentinel=False)
        first = np.unique(row, return_index=True)[1]
        if not np.array_equal(outcome.values[first][row], outcome.values):
            raise RvalidError(
                f"In {clip(str(label))!r} one row has different actual values. Add a column 'row' that names each case."
            )
        held = replace(
            held,
            outcome=outcome.take(first),
            labels=labels,
            row=row,
            groups=None if groups is None else groups.iloc[first],
        )
    if not {"rep", "fold"} & set(frame.columns):
        return held
    (rep, reps), (fold, folds) = (_numbered(frame, name) for name in ("rep", "fold"))
    pairs, part = np.unique(rep * len(folds) + fold, return_inverse=True)
    has_folds = "fold" in frame.columns and frame["fold"].notna().any()
    if held.rows_repeat and not pd.Index(part * len(held.labels) + held.row).is_unique:
        raise RvalidError(
            f"{clip(str(label))!r} predicts a row twice in one fold. If several runs were stacked, give each its own "
            "'model' or 'rep'."
        )
    return replace(
        held, part=part, reps=reps[pairs // len(folds)], folds=folds[pairs % len(folds)] if has_folds else None
    )


def _numbered(frame: pd.DataFrame, name: str) -> tuple[Any, Any]:
    """Codes for a column's labels, and each label's number: itself if it is a whole number, else its rank."""
    if name not in frame.columns:
        return np.zeros(len(frame), int), np.ones(1, int)
    codes, labels = pd.factorize(column(frame, name), sort=True, use_na_sentinel=False)
    return codes, labels.to_numpy(int) if labels.dtype.kind in "iu" and not labels.hasnans else np.arange(
        1, len(labels) + 1
    )


def stack(tables: Iterable[tuple[Any, Mapping[str, Any]]], level: float | None = None) -> pd.DataFrame:
    """One frame from each model's label and columns."""
    frames = []
    for label, columns in tables:
        frames.append(pd.DataFrame(columns))
        frames[-1].insert(0, "model", repeated(label, len(frames[-1])))
    result = frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True)
    if level is not None:
        result.attrs["level"] = level
    return result


def binary_helds(x: Any, predicted: Any, event: Any, purpose: str, needs: str = "scores") -> list[Held]:
    """`helds_of`, for a verb that needs two classes."""
    helds = helds_of(x, predicted, event, classes=True)
    for held in helds:
        held.require(needs, purpose)
    return helds


def warn_if_pooled(helds: list[Held], what: str = "AUC") -> None:
    """Leaving out an event lowers every prediction of its fold, so ranking across folds is biased.

    See Airola et al. (2011), Computational Statistics & Data Analysis 55, 1828–1844.
    """
    if any(held.pooling_misleads for held in helds):
        warn(
            f"{what} pooled over leave-one-out folds is biased downwards, as over any that mostly hold one class. "
            "Use k-fold cross-validation with strata, or the bootstrap."
        )


def warn_if_scores(helds: list[Held], threshold: float | None) -> None:
    """The default threshold suits only probabilities."""
    if threshold is None and any(held.threshold is None and not held.are_probabilities for held in helds):
        warn("The predictions are not probabilities, yet the threshold is the default 0.5. Pass threshold=.")
