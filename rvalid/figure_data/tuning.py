"""The search among candidates that a fit made, or that each fold of a result made."""

from typing import Any, NamedTuple

from rvalid.errors import RvalidError
from rvalid.figure_data.candidates import Choices, among_candidates, choices
from rvalid.models.base.model import Fit
from rvalid.models.base.trained import Choice
from rvalid.results.validation import is_result, runs_of


class Search(NamedTuple):
    """`first` is the first fit's choice, whose candidates and rule stand for all. `scores` are over all the fits."""

    first: Choice
    candidates: list[Any]
    scores: Choices

    @property
    def fits(self) -> int:
        return len(self.scores.inner)


def searches(x: Any) -> dict[Any, Search | None]:
    """By model, with None for one that chose among no candidates."""
    if isinstance(x, Fit):
        return {x.model.label: _search(among_candidates([x.trained.choices]))}
    if is_result(x):
        runs = runs_of(x, "plot_tuning")
        return {run.label: _search(among_candidates(run.results.choices.values())) for run in runs}
    raise RvalidError(
        f"plot_tuning needs the fit of tune, or a result of validating it, not {type(x).__name__}. "
        "Give tune its data, or pass it to cv or holdout."
    )


def _search(made: list[Choice]) -> Search | None:
    tables = [each.candidates for each in made if each.candidates is not None]
    if not tables:
        return None
    return Search(made[0], tables[0].candidate.tolist(), choices(tables))
