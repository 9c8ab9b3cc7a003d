"""The result of every scheme: a DataFrame of folds that carries the record of its run."""

import html
import pickle
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from rvalid.errors import RvalidError
from rvalid.habits import refuse_method_of_result
from rvalid.models.base.trained import chosen_in_words
from rvalid.resampling.heading import heading, pooled_estimates
from rvalid.resampling.record import Record, Run

_SCORED_AT_ONCE = 65_536
_POOLED = "Estimates, pooled over the held-out rows:"


class Validation(pd.DataFrame):  # type: ignore[misc]
    """A table with a row for each fold: `model`, `rep`, `fold`, `n_train`, `n_test` and a column for each metric.

    Where each fold leaves out one group, `group` names it. The table also carries the held-out predictions, for
    `summary`, `roc` and the other verbs. Any pandas operation on it gives a plain DataFrame. To keep a result, save
    ``predictions(result)``, which the verbs read back; pickles are for passing between processes.

    Attributes
    ----------
    seed : int
        The seed that was given or drawn.
    method : str
        "exact" if a shortcut solved every fold, "refit" if none, and otherwise "mixed".
    event : object
        The class whose probability is predicted, or None.

    Examples
    --------
    >>> result = cv(lm("mpg ~ horsepower"), dataset("auto"), k=5, seed=1)
    >>> result.seed, result.method, result.n_test.tolist()
    (1, 'exact', [79, 79, 78, 78, 78])
    """

    _internal_names_set = pd.DataFrame._internal_names_set | {"_record"}
    _record: Record

    @property
    def _constructor(self) -> Any:
        return pd.DataFrame

    @property
    def seed(self) -> int:
        return self._record.seed

    @property
    def method(self) -> str:
        return self._record.method

    @property
    def event(self) -> Any:
        return self._record.runs[0].tested.response.event

    def __getattr__(self, name: str) -> Any:
        try:
            return super().__getattr__(name)
        except AttributeError:
            refuse_method_of_result(name)
            raise

    def pipe(self, func: Any, *args: Any, **kwargs: Any) -> Any:
        """Pass the result, with its record, to a function."""
        if isinstance(func, tuple):
            return func[0](*args, **kwargs, **{func[1]: self})
        return func(self, *args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle

        return _restore, (pd.DataFrame(self), cloudpickle.dumps(self._record))

    def __repr__(self) -> str:
        parts = ["\n".join(heading(self._record))]
        if (pooled := _pooled(self._record)) is not None:
            parts.append(f"{_POOLED}\n{pooled.to_string(index=False, float_format=_short, line_width=_width())}")
        return "\n\n".join([*parts, repr(pd.DataFrame(self))])

    def _repr_html_(self) -> str:
        lines = "<br>".join(html.escape(line) for line in heading(self._record))
        parts = [f'<p class="tex2jax_ignore mathjax_ignore">{lines}</p>']
        if (pooled := _pooled(self._record)) is not None:
            table = pooled.to_html(index=False, float_format=_short, classes="tex2jax_ignore mathjax_ignore")
            parts.append(f"<p>{_POOLED}</p>{table}")
        return "".join([*parts, pd.DataFrame(self)._repr_html_() or ""])


def _pooled(record: Record) -> pd.DataFrame | None:
    """The estimates to print, unless the table of folds already is those."""
    return None if all(len(run.splits) == 1 for run in record.runs) else pooled_estimates(record)


def _short(value: float) -> str:
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"


def _width() -> int:
    return max(int(pd.get_option("display.width") or 0), 120)


def _restore(table: pd.DataFrame, record: bytes) -> Validation:
    return _attach(table, pickle.loads(record))


def _attach(table: pd.DataFrame, record: Record) -> Validation:
    result = Validation(table)
    result._record = record
    return result


def tabulate_folds(record: Record) -> Validation:
    """Score every fold of a record."""
    chooses = any(run.results.choices for run in record.runs)
    tables = [_fold_table(run, record, chooses) for run in record.runs]
    return _attach(tables[0] if len(tables) == 1 else pd.concat(tables, ignore_index=True), record)


def _fold_table(run: Run, record: Record, chooses: bool) -> pd.DataFrame:
    splits = run.splits
    columns = {
        "model": repeated(run.label, len(splits)),
        "rep": splits.rep.copy(),
        "fold": splits.fold.copy(),
        "n_train": splits.n_train,
        **_scores(run, record),
    }
    if chooses:
        fits = range(len(splits)) if run.results.trees is None else [0] * len(splits)
        columns["chosen"] = [chosen_in_words(run.results.choices.get(i, ())) for i in fits]
    if (groups := _left_out_groups(run)) is not None:
        columns.setdefault("group", groups)
    return pd.DataFrame(columns, copy=False)


def _scores(run: Run, record: Record) -> dict[str, Any]:
    """Each fold's `n_test` and metrics, found a batch of folds at a time."""
    columns: dict[str, Any] = {"n_test": np.empty(len(run.splits), np.int64)}
    columns |= {metric.name: np.empty(len(run.splits)) for metric in record.metrics}
    for folds in run.splits.batches(_SCORED_AT_ONCE):
        assessment = run.in_folds(folds)
        scores: dict[str, Any] = assessment.by_fold(record.metrics) if len(assessment.row) else {}
        scores["n_test"] = np.bincount(assessment.part, minlength=len(folds))
        for name, column in columns.items():
            column[folds[0] : folds[-1] + 1] = scores.get(name, np.nan)
    return columns


def _left_out_groups(run: Run) -> Any:
    """The group that each fold tests, if each tests just one."""
    splits = run.splits
    if run.groups is None or not run.scheme.partitions:
        return None
    first_rows = np.zeros(len(splits), np.intp)
    first_rows[splits.owner] = splits.test
    codes = pd.factorize(run.groups)[0]
    is_alone = np.array_equal(codes[splits.test], codes[first_rows][splits.owner])
    return run.groups.array[first_rows] if is_alone else None


def repeated(label: Any, n: int) -> Any:
    """A column that holds one label n times."""
    return pd.Series([label]).array.take(np.zeros(n, np.intp))


def record_of(x: Any, verb: str) -> Record:
    """The record behind a result, provided that the table still shows the whole run."""
    if not isinstance(x, Validation) or not hasattr(x, "_record"):
        part = isinstance(x, pd.DataFrame) and "n_test" in x.columns
        raise RvalidError(
            _PARTIAL if part else f"{verb} needs the result of cv, holdout, bootstrap or oob, not {type(x).__name__}."
        )
    if len(x) != sum(len(run.splits) for run in x._record.runs):
        raise RvalidError(_PARTIAL)
    return x._record


_PARTIAL = (
    "This table of folds was filtered, copied or changed, so it no longer stands for a whole run. Pass the result "
    "itself, or filter predictions(result) and pass that."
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
