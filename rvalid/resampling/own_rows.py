"""A model that accepts gaps, beside one that does not. Both are scored on the complete rows, but it trains on its own.

The folds are made of the scored rows alone. Each other row follows a scored row, and trains when and as often as that
one does. So a fold, a holdout or a resample takes its due share of them, and keeps to the groups and the time.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.formula.evaluator import Evaluator
from rvalid.formula.values.vectors import Numbers
from rvalid.models.base.model import Fit, Model, Setting
from rvalid.models.base.preparation import Prepared, prepare
from rvalid.models.base.sample import Sample
from rvalid.models.base.trained import Trained
from rvalid.models.base.wrappers import Wrapped, Wrapper
from rvalid.responses.response import Response
from rvalid.splits.folds import Splits
from rvalid.splits.structure import labels_at, read_structure, sampling_weights_at
from rvalid.splits.units import Structure, ranks
from rvalid.text import clip, counted

_POSITION = "(position)"


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class WithOwnRows(Wrapper):
    """`own` holds the positions `rows` of `frame`. `leaders` has, for each thing that the folds respect, the scored
    row that each of those rows follows."""

    frame: pd.DataFrame
    rows: Ints
    own: Sample
    leaders: Ints
    n_scored: int

    def __repr__(self) -> str:
        return repr(self.inner)

    def steps(self, setting: Setting) -> list[str]:
        more = setting.numerals.count(len(self.rows) - self.n_scored, "incomplete row")
        shared = f"Its training sets also took their share of {more}, which were not scored."
        return [shared, *self.inner.steps(setting)]

    def _following(self, scored: Ints) -> Ints:
        counts = np.bincount(scored, minlength=self.n_scored)[self.leaders].min(axis=0)
        return np.repeat(np.arange(len(self.rows)), counts)

    def training_sizes(self, splits: Splits) -> Ints:
        return np.array([len(self._following(splits.train_rows(i))) for i in range(len(splits))])

    def _widened(self, sample: Sample) -> Sample:
        positions = sample.table.columns[_POSITION]
        assert isinstance(positions, Numbers)
        return replace(self.own.take(self._following(positions.values.astype(int))), seed=sample.seed)

    def train(self, sample: Sample) -> Trained:
        return _TrainedOnOwnRows.around(self.inner.train(self._widened(sample)))

    def fit_sample(self, frame: pd.DataFrame, rows: Ints, sample: Sample, dropped: int = 0) -> Fit:
        own = self._widened(sample)
        assert own.source is not None
        own_frame = self.frame.iloc[self.rows[own.source]]
        return self.inner.fit_sample(own_frame, np.arange(len(own_frame)), replace(own, source=None), dropped)


@dataclass(frozen=True, eq=False, kw_only=True)
class _TrainedOnOwnRows(Wrapped):
    def fitted(self, sample: Sample) -> Floats:
        return self.predict(sample.table)


def own_rows_of(models: Mapping[Any, Model], frame: pd.DataFrame, shared: Prepared) -> dict[Any, Prepared]:
    """For each model that accepts gaps, the rows that it can use, if those are more than all the models share."""
    if len(models) < 2 or not shared.dropped:
        return {}
    accepting = {label: model for label, model in models.items() if all(part.accepts_gaps for part in model.parts())}
    alone = {label: prepare([model], frame) for label, model in accepting.items()}
    return {label: own for label, own in alone.items() if len(own.rows) > len(shared.rows)}


def own_rows_sentences(own: Mapping[Any, Prepared], shared: Prepared) -> list[str]:
    return [
        f"{clip(str(label))!r} also trains on {counted(len(each.rows) - len(shared.rows), 'row')} that another model "
        f"cannot use. All the models are scored on the {len(shared.rows):,} that they share."
        for label, each in own.items()
    ]


def with_own_rows(
    model: Model, sample: Sample, frame: pd.DataFrame, own: Prepared, scored_rows: Ints, given: Mapping[str, Any]
) -> tuple[Model, Sample]:
    """The model and the sample of the scored rows, as they are to be run.

    `given` has the run's arguments groups, time and sampling_weights, and any `folds` as a label for each row.
    """
    scored = np.searchsorted(own.rows, scored_rows)
    structure = read_structure(frame, own.rows, groups=given.get("groups"), time=given.get("time"))
    if structure.time is None and sample.time is not None:  # The rows' order stands for time.
        structure = replace(structure, time=np.arange(structure.n))
    folds = labels_at(frame, own.rows, given.get("folds"), "folds")
    leaders = _leaders(structure if folds is None else Structure(structure.n, groups=folds), scored, sample.seed or 0)
    widest = replace(
        sample,
        table=own.samples[0].table,
        response=_coded_alike(model, own, sample.response),
        groups=structure.groups,
        time=structure.time,
        sampling_weights=sampling_weights_at(frame, own.rows, given.get("sampling_weights")),
    )
    columns = {**sample.table.columns, _POSITION: Numbers(np.arange(len(scored), dtype=float))}
    wrapper = WithOwnRows(inner=model, frame=frame, rows=own.rows, own=widest, leaders=leaders, n_scored=len(scored))
    return wrapper, replace(sample, table=replace(sample.table, columns=columns))


def _coded_alike(model: Model, own: Prepared, scored: Response) -> Response:
    """The response of the model's own rows, with the classes or the horizon of the scored ones."""
    part, sample = model.parts()[0], own.samples[0]
    node = part.response_node(sample.table.header)
    value = Evaluator(sample.whole_table, part.env, part.response_store()).variable(node).take(own.rows)
    try:
        return scored.code(value, part.prior_weights(sample.table))
    except RvalidError as error:
        raise RvalidError(
            f"The incomplete rows have a class of {clip(scored.name)!r} that the complete ones lack, so the models "
            "cannot be scored alike. Give every model impute, or drop that class."
        ) from error


def _leaders(structure: Structure, scored: Ints, seed: int) -> Ints:
    """A row follows one of its group, and the first that is not earlier. With neither, it follows one at random."""
    found = []
    if structure.time is not None:
        by_time = np.argsort(structure.time[scored], kind="stable")
        later = np.searchsorted(structure.time[scored][by_time], structure.time)
        found.append(by_time[np.minimum(later, len(scored) - 1)])
    if structure.groups is not None or structure.time is None:
        units = np.arange(structure.n) if structure.groups is None else ranks(structure.groups)
        # Dealt out evenly, so that no scored row carries many more than another.
        of_unit = np.resize(np.random.default_rng(seed % 2**32).permutation(len(scored)), units.max() + 1)
        of_unit[units[scored]] = np.arange(len(scored))
        found.append(of_unit[units])
    leaders = np.array(found)
    leaders[:, scored] = np.arange(len(scored))
    return leaders


def labels_of_pairs(splits: Splits, scored_rows: Ints, own: Mapping[Any, Prepared]) -> Ints:
    """Given folds of all the rows, a label that two rows share if every fold trains on them alike."""
    labels = np.unique(splits.counts(np.arange(len(splits))), axis=1, return_inverse=True)[1].reshape(-1)
    for label, each in own.items():
        if not np.isin(labels[each.rows], labels[scored_rows]).all():
            raise RvalidError(
                f"{clip(str(label))!r} can train on rows that another model cannot, and these folds treat some of them "
                "unlike any row that is scored. Use k=, groups= or time=, or give every model impute."
            )
    return np.asarray(labels)
