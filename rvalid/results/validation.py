"""The result of every scheme: a DataFrame of folds that carries its runs."""

import html
import pickle
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rvalid.errors import RvalidError
from rvalid.habits import refuse_method_of_result
from rvalid.metrics.metric import Metric
from rvalid.models.base.trained import chosen_in_words
from rvalid.results.heading import heading, pooled_estimates
from rvalid.results.held_out import HeldOut
from rvalid.results.run import Run
from rvalid.results.stacking import repeated
from rvalid.tables.formats.console import console, wrapped
from rvalid.tables.formats.web import fragment
from rvalid.tables.layout import Layout
from rvalid.tables.printing import printed_layout
from rvalid.tables.remarks import SOURCE
from rvalid.tables.result_frame import ResultFrame, as_result

_SCORED_AT_ONCE = 65_536


class Validation(ResultFrame):
    """A table with a row for each fold: `model`, `rep`, `fold`, `n_train`, `n_test` and a column for each metric.

    Where each fold leaves out one group, `group` names it. With several horizons a fold has a row for each, which
    `horizon` names. The table also carries the held-out predictions, for `summary`, `roc` and the other verbs. Any
    pandas operation on it gives a plain DataFrame. To keep a result, save ``predictions(result)``, which the verbs
    read back; pickles are for passing between processes.

    Attributes
    ----------
    seed : int
        The seed that was given or drawn.
    method : str
        "exact" if a shortcut solved every fold, "refit" if none, and otherwise "mixed".
    why_refitted : str
        Why no shortcut solved the folds that were refitted, or nothing.
    event : object
        The class whose probability is predicted, or None.

    Examples
    --------
    >>> result = cv(lm("mpg ~ horsepower"), dataset("auto"), k=5, seed=1)
    >>> result.seed, result.method, result.n_test.tolist()
    (1, 'exact', [79, 79, 78, 78, 78])
    """

    _internal_names_set = pd.DataFrame._internal_names_set | {"_runs", "_metrics", "_warnings"}
    _runs: tuple[Run, ...]
    _metrics: tuple[Metric, ...]
    _warnings: tuple[str, ...]

    @property
    def seed(self) -> int:
        return self._runs[0].scheme.seed

    @property
    def method(self) -> str:
        exact = np.concatenate([run.results.exact for run in self._runs])
        if exact.all():
            return "exact"
        return "mixed" if exact.any() else "refit"

    @property
    def why_refitted(self) -> str:
        return "; ".join(dict.fromkeys(run.results.reason for run in self._runs if run.results.reason))

    @property
    def event(self) -> Any:
        return self._runs[0].tested.response.event

    def __getattr__(self, name: str) -> Any:
        try:
            return super().__getattr__(name)
        except AttributeError:
            refuse_method_of_result(name)
            raise

    def pipe(self, func: Any, *args: Any, **kwargs: Any) -> Any:
        """Pass the result, with its predictions, to a function."""
        if isinstance(func, tuple):
            return func[0](*args, **kwargs, **{func[1]: self})
        return func(self, *args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle

        return _restore, (pd.DataFrame(self), cloudpickle.dumps((self._runs, self._metrics, self._warnings)))

    def __repr__(self) -> str:
        return "\n\n".join([wrapped("\n".join(heading(self._runs, self._metrics))), *map(console, self._layouts())])

    def _repr_html_(self) -> str:
        lines = "<br>".join(html.escape(line) for line in heading(self._runs, self._metrics))
        return "".join([f'<p class="tex2jax_ignore mathjax_ignore">{lines}</p>', *map(fragment, self._layouts())])

    def _layouts(self) -> list[Layout]:
        """The estimates and then the folds, unless each model has only one."""
        if all(len(run.listed_splits) == 1 for run in self._runs):
            return [printed_layout(self.drop(columns=["rep", "fold"], errors="ignore"))]
        folds = printed_layout(self if len(self._runs) > 1 else self.drop(columns="model", errors="ignore"))
        folds = _titled(folds, f"By {self._runs[0].scheme.fold_name}")
        if self._runs[0].scheme.corrects_optimism:  # Its estimates need a further fit, which printing never makes.
            return [folds]
        return [_titled(printed_layout(as_result(pooled_estimates(self._runs, self._metrics))), "Estimates"), folds]


def _titled(layout: Layout, title: str) -> Layout:
    separator = ":\n" if layout.caption.startswith("[") else ", "
    return replace(layout, caption=f"{title}{separator}{layout.caption}" if layout.caption else title)


def _restore(table: pd.DataFrame, carried: bytes) -> Validation:
    return _attach(table, *pickle.loads(carried))


def _attach(table: pd.DataFrame, runs: Sequence[Run], metrics: Sequence[Metric], warnings: Sequence[str]) -> Validation:
    result = Validation(table)
    result.attrs["source"] = SOURCE
    result._runs, result._metrics, result._warnings = tuple(runs), tuple(metrics), tuple(warnings)
    return result


def tabulate_folds(runs: Sequence[Run], metrics: Sequence[Metric], warnings: Sequence[str]) -> Validation:
    """Score every fold of some runs."""
    chooses = any(run.results.choices for run in runs)
    every_key = [keys for run in runs for keys in _keys(run)]
    keyed = any(keys != every_key[0] for keys in every_key)
    table = _stacked([_fold_table(run, metrics, chooses, keyed) for run in runs])
    return _attach(table, runs, metrics, warnings)


def _fold_table(run: Run, metrics: Sequence[Metric], chooses: bool, keyed: bool) -> pd.DataFrame:
    """A row for each fold, once for each thing that is scored apart. `keyed` adds the columns that say which."""
    splits = run.listed_splits
    first = {
        "model": repeated(run.label, len(splits)),
        "rep": splits.rep.copy(),
        "fold": splits.fold.copy(),
        "n_train": run.model.training_sizes(splits),
    }
    last: dict[str, Any] = {}
    if chooses:
        fits = [0] * len(splits) if run.scheme.has_trees else range(len(splits))
        last["chosen"] = [chosen_in_words(run.results.choices.get(i, ())) for i in fits]
    if (groups := _left_out_groups(run)) is not None and all(metric.name != "group" for metric in metrics):
        last["group"] = groups
    by_keys = zip(_keys(run), _scores(run, metrics), strict=True)
    return _stacked(
        [pd.DataFrame(first | scores | last | (keys if keyed else {}), copy=False) for keys, scores in by_keys]
    )


def _stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return tables[0] if len(tables) == 1 else pd.concat(tables, ignore_index=True)


def _keys(run: Run) -> list[dict[str, Any]]:
    """For each thing that the run's response scores apart, such as each horizon, the columns that name it."""
    response = run.tested.response
    return [dict(keys) for keys, _, _ in response.scored_apart()] or [dict(response.keys)]


def _scores(run: Run, metrics: Sequence[Metric]) -> list[dict[str, Any]]:
    """For each of the `_keys`, each fold's `n_test` and metrics, found a batch of folds at a time."""
    count = len(run.listed_splits)
    tables: list[dict[str, Any]] = [
        {"n_test": np.empty(count, np.int64)} | {metric.name: np.empty(count) for metric in metrics} for _ in _keys(run)
    ]
    for folds in run.listed_splits.batches(_SCORED_AT_ONCE):
        for columns, held_out in zip(tables, HeldOut.in_folds(run, folds).apart(), strict=True):
            scores: dict[str, Any] = held_out.by_fold(metrics) if len(held_out.row) else {}
            scores["n_test"] = np.bincount(held_out.part, minlength=len(folds))
            for name, column in columns.items():
                column[folds[0] : folds[-1] + 1] = scores.get(name, np.nan)
    return tables


def _left_out_groups(run: Run) -> Any:
    """The group that each fold tests, if each tests just one."""
    splits = run.listed_splits
    if run.groups is None or not run.scheme.folds_train_on_each_other:
        return None
    first_rows = np.zeros(len(splits), np.intp)
    first_rows[splits.owner] = splits.test
    codes = pd.factorize(run.groups)[0]
    is_alone = np.array_equal(codes[splits.test], codes[first_rows][splits.owner])
    return run.groups.array[first_rows] if is_alone else None


def is_result(x: Any) -> bool:
    """Whether x is a result. What is left of one after filtering is refused, since its figures would be the whole's."""
    if isinstance(x, Validation) and hasattr(x, "_runs"):
        if len(x) == sum(len(run.listed_splits) * len(_keys(run)) for run in x._runs):
            return True
    elif not (isinstance(x, pd.DataFrame) and "n_test" in x.columns and "actual" not in x.columns):
        return False
    raise RvalidError(
        "This table of folds was filtered, copied or changed, so it no longer stands for a whole run. Pass the result "
        "itself, or filter predictions(result) and pass that."
    )


def runs_of(x: Any, verb: str) -> tuple[Run, ...]:
    """The run of each model in a result. Anything else is refused."""
    if not is_result(x):
        raise RvalidError(f"{verb} needs the result of cv, holdout, bootstrap or oob, not {type(x).__name__}.")
    return tuple(x._runs)


def metrics_of(x: Any) -> tuple[Metric, ...]:
    """The metrics of a result. Anything else has none."""
    return x._metrics if is_result(x) else ()


def warnings_of(x: Any) -> tuple[str, ...]:
    """The warnings that were given while a result was made."""
    return x._warnings if is_result(x) else ()


def with_runs(x: Validation, runs: Iterable[Run]) -> Validation:
    """The result of some of the models, or of the same under other labels."""
    return tabulate_folds(tuple(runs), x._metrics, x._warnings)
