"""What a procedure chose, in a fit or in each fold of a validation."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from rvalid.errors import RvalidError, warn
from rvalid.models.base.model import Fit, Model
from rvalid.models.base.trained import Choice
from rvalid.results.stacking import stack
from rvalid.results.validation import runs_of
from rvalid.text import clip, counted


def _choices(x: Any, verb: str) -> Iterator[tuple[Any, dict[str, int], Sequence[Choice]]]:
    """Each training's label, its `rep` and `fold` if it has them, and its choices."""
    if isinstance(x, Model):
        raise RvalidError(
            "Nothing has been tuned or selected yet. Call .fit(data), or pass the model to cv or holdout."
        )
    if isinstance(x, Fit):
        if len(x.rows) == 0:
            raise RvalidError("A saved or published model keeps no record of how it was tuned or selected.")
        yield x.model.label, {}, x.trained.choices
        return
    for run in runs_of(x, verb):
        splits = run.splits
        for i, choices in run.results.choices.items():
            yield run.label, {"rep": splits.rep[i], "fold": splits.fold[i]}, choices


def tuning(x: Fit | pd.DataFrame) -> pd.DataFrame:
    """The candidates of `tune`, `glmnet` or `regsubsets`, and which was chosen. In R: ``tune::show_best``.

    The winner's inner `estimate` flatters it, since it won by that estimate. Report the outer result instead.

    Parameters
    ----------
    x
        A fit, or a result of validating the model, which gives the candidates of each outer fold. Where one choice
        lies within another, as for a `glmnet` whose `alpha` is tuned, they are those of the outermost.

    Examples
    --------
    >>> models = {"line": lm("mpg ~ horsepower"), "curve": lm("mpg ~ poly(horsepower, 2)")}
    >>> tuning(tune(models, k="loo", data=dataset("auto"))).round(2)
       model candidate metric  estimate  std_error  chosen
    0  tuned      line    mse     24.23       1.86   False
    1  tuned     curve    mse     19.25       1.77    True
    """
    tables = []
    settings: dict[str, None] = {}
    remarks: dict[str, None] = {}
    for label, place, choices in _choices(x, "tuning"):
        made = next((each for each in choices if each.candidates is not None), None)
        if made is not None and made.candidates is not None:
            tables.append((label, {**place, **made.candidates}))
            settings |= {name: None for each in made.settings for name in each}
            remarks |= dict.fromkeys(made.remarks)
    if not tables:
        raise RvalidError(
            "tuning needs a model made by tune or regsubsets, or a glmnet that chooses its penalty. There is none here."
        )
    table = stack(tables)
    table.attrs |= {"settings": list(settings), "notes": tuple(remarks)}
    return table


def inclusion(x: Fit | pd.DataFrame) -> pd.DataFrame:
    """The share of the folds in which `step`, `glmnet` or `regsubsets` kept each term. In R: ``boot.stepAIC``.

    Terms that come and go show how little the selection can be trusted. The folds of `cv` share most of their rows,
    so a `bootstrap` is the sterner test.

    Parameters
    ----------
    x
        A result of validating the model. A fit gives 1 for the terms that it kept, and 0 for the others.

    Examples
    --------
    >>> result = cv(step(lm("mpg ~ weight + year + acceleration")), dataset("auto"), seed=1)
    >>> inclusion(result)[["term", "share"]]
               term  share
    0        weight    1.0
    1          year    1.0
    2  acceleration    0.1
    """
    offered: dict[Any, dict[str, None]] = {}
    kept: Counter[tuple[Any, str]] = Counter()
    trainings: Counter[Any] = Counter()
    unselected: Counter[Any] = Counter()
    for label, _, choices in _choices(x, "inclusion"):
        if selections := [made for made in choices if made.offered]:
            offered.setdefault(label, {}).update(dict.fromkeys(selections[0].offered))
            kept.update((label, term) for term in selections[-1].kept)
            trainings[label] += 1
        else:
            unselected[label] += 1
    if not offered:
        raise RvalidError(
            "inclusion needs a model that selects its terms, by step, glmnet or regsubsets. There is none here, or "
            "tune chose none."
        )
    for label in offered:
        if unselected[label]:
            warn(
                f"In {counted(unselected[label], 'fold')} of {clip(str(label))!r} tune chose a candidate that selects "
                f"no terms, so the shares are those of the other {trainings[label]:,}."
            )
    return stack(
        (label, {"term": list(terms), "share": [kept[label, term] / trainings[label] for term in terms]})
        for label, terms in offered.items()
    )
