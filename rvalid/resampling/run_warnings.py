"""What went amiss in a run, as one message for each kind of thing."""

from collections.abc import Sequence

import numpy as np

from rvalid.errors import RvalidError
from rvalid.models.base.notes import Note, describe
from rvalid.resampling.loop import name_folds
from rvalid.results.run import Run
from rvalid.text import clip, counted, quoted


def share_skips(runs: Sequence[Run]) -> list[str]:
    """What one model could not predict is left out for all, so that they stay on the same rows."""
    failures = {i: failure for run in reversed(runs) for i, failure in run.results.failures.items()}
    if not failures:
        return []
    splits, first = runs[0].splits, min(failures)
    made = np.all([run.results.predictions.made for run in runs], axis=0)
    cause = f"In {name_folds(splits, [first])}: {failures[first]}"
    if not made.any():
        raise RvalidError(f"No row could be predicted. {cause}")
    for run in runs:
        run.results.predictions.made[:] = made
    return [
        f"{len(failures):,} of {counted(len(splits), runs[0].scheme.fold_name)} failed in whole or part "
        f"({name_folds(splits, sorted(failures))}), so {np.sum(~made):,} of {counted(len(made), 'prediction')} were "
        f"skipped. {cause}"
    ]


def never_out_of_bag(runs: Sequence[Run]) -> list[str]:
    messages = []
    for made in (run.results.predictions.made for run in runs if run.scheme.has_trees):
        if not made.any():
            raise RvalidError("No row was ever out of bag. Raise ntree, or use more rows.")
        if not made.all():
            messages.append(
                f"{counted(int(np.sum(~made)), 'row')} never fell out of bag and went unscored. Raise ntree."
            )
    return messages


def different_responses(runs: Sequence[Run]) -> list[str]:
    first, *others = (run.tested.response for run in runs)
    if all(first.same_values(other) for other in others):
        return []
    names = quoted(dict.fromkeys(response.name for response in (first, *others)))
    problem = f"The models predict different responses or events ({names}), so their errors cannot be compared."
    return [f"{problem} {first.matching_advice}".strip()]


def noted(runs: Sequence[Run]) -> list[str]:
    """The notes of all the fits, with the folds and models that made them."""
    by_kind: dict[str, tuple[list[Note], list[str]]] = {}
    for run in runs:
        made = sorted((item for item in run.results.notes if len(item[1])), key=lambda item: item[1][0])
        for kind in sorted({note.kind for note, _ in made}):
            notes, places = by_kind.setdefault(kind, ([], []))
            notes += [note for note, _ in made if note.kind == kind]
            folds = np.unique(np.concatenate([folds for note, folds in made if note.kind == kind]))
            place = name_folds(run.splits, folds)
            places.append(f"{place} of {clip(str(run.label))!r}" if len(runs) > 1 else place)
    return [describe(notes, places) for notes, places in by_kind.values()]
