"""Whatever a verb is given, as a `HeldOut` for each model: a result, a fit, a frame or two vectors."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rvalid.arguments import check_class
from rvalid.errors import RvalidError, warn
from rvalid.frames import Data, row_labels
from rvalid.models.base.abilities import HasOutOfBag
from rvalid.models.base.fold_results import out_of_bag_means, trees_of
from rvalid.models.base.model import Fit, Model
from rvalid.models.base.preparation import rows_with_weight
from rvalid.models.base.sample import Sample
from rvalid.responses.predicted import Predictions
from rvalid.results.held_out import HeldOut, scored_apart
from rvalid.results.read_table import as_predictions, read_predictions
from rvalid.results.scheme import IN_SAMPLE, OWN_TREES
from rvalid.results.validation import Validation, is_result, runs_of
from rvalid.results.weights import refuse_frequency_weights

Source = Validation | Fit | Data
"""What has predictions: a result, a fit, or a table with `actual` and `predicted`."""
Vectors = ArrayLike | Data
"""Actual values, or predictions, which may have a column for each class."""


def held_out_of(
    x: Any, predicted: Any = None, event: Any = None, *, classes: bool | None = None, to_score: bool = True
) -> list[HeldOut]:
    """`classes` says whether a plain frame's `actual` holds classes. By default its values decide.

    `to_score` is false where the predictions are only to be listed.
    """
    if isinstance(x, Model):
        raise RvalidError(f"{x!r} has no predictions yet. Pass it to cv with data, or call .fit(data).")
    check_class("event", event)
    if isinstance(x, Fit) or is_result(x):
        if predicted is not None:
            raise RvalidError(
                "A result or a fit brings its own predictions. Pass options by name, as in threshold=0.3."
            )
        found = [_of_fit(x, to_score)] if isinstance(x, Fit) else [HeldOut.of_run(run) for run in runs_of(x, "This")]
        if event is not None:
            for each in found:
                each.response.check_event(event)
    else:
        found = read_predictions(as_predictions(x, predicted, event, classes), event, classes)
    return [each.for_event(event) for each in scored_apart(found)]


def require_every_class(by_model: Iterable[HeldOut], purpose: str) -> None:
    """What refits the model scores it as the run did, which cannot be for one class of several."""
    if any(each.event is not None for each in by_model):
        raise RvalidError(f"{purpose} is for all the classes together, so it cannot be combined with event=.")


def _of_fit(fit: Fit, to_score: bool) -> HeldOut:
    """A forest's out-of-bag predictions, as in R, and any other fit's in-sample ones."""
    if to_score:
        refuse_frequency_weights(fit.model, fit.sample)
    label, response = fit.model.label, fit.sample.response
    rows = {"labels": row_labels(fit.frame)[fit.rows], "frame": fit.frame, "frame_rows": fit.rows}
    if fit.trained.can(HasOutOfBag):
        trees = trees_of(fit.trained, fit.sample.table, fit.model.scale(response))
        if len(trees.predictions) == 0:
            raise RvalidError("No row was ever out of bag. Raise ntree, or use more rows.")
        singly = HeldOut.of_folds(label, response, trees.splits, trees.predictions, **rows)
        forest = HeldOut.of_rows(label, response, trees.pooled(), scheme=OWN_TREES, **rows).made()
        return replace(_with_weight(forest, fit.model, fit.sample) if to_score else forest, trees=singly)
    if (means := out_of_bag_means(fit.trained, fit.sample.table)) is not None:
        pooled = Predictions.of(means, fit.model.scale(response))
        forests = HeldOut.of_rows(label, response, pooled, scheme=OWN_TREES, **rows).made()
        return _with_weight(forests, fit.model, fit.sample) if to_score else forests
    if fit.model.traits.flexible and to_score:
        warn(
            "These figures are in-sample, and a model this flexible can fit its own training rows far better than "
            "new ones. Use cv(fit), or external(fit, new_data)."
        )
    in_sample = HeldOut.of_rows(label, response, fit.in_sample(), scheme=IN_SAMPLE, **rows)
    return _with_weight(in_sample, fit.model, fit.sample) if to_score else in_sample


def _with_weight(held_out: HeldOut, model: Model, sample: Sample) -> HeldOut:
    """Without the rows of zero weight, which are no part of the data that were fitted."""
    kept = rows_with_weight(held_out.row, [part.prior_weights(sample.table) for part in model.parts()])[0]
    return held_out if len(kept) == len(held_out.row) else held_out.take(np.isin(held_out.row, kept))
