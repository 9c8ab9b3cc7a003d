"""How much each variable matters to held-out predictions (Breiman 2001)."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from rvalid.arguments import OneMetric, optional_threshold, whole
from rvalid.arrays import Ints
from rvalid.assess.chosen_metrics import one_metric
from rvalid.errors import RvalidError, warn
from rvalid.formula.syntax import names_in
from rvalid.formula.values.columns import Table
from rvalid.intervals.naive import sandwich_error
from rvalid.intervals.resampled import resampled_error, resampled_values
from rvalid.metrics.metric import Metric
from rvalid.metrics.pooling import pooled_estimate, pooled_influence
from rvalid.models.base.fold_results import trees_of
from rvalid.models.base.trained import Trained
from rvalid.resampling.pairs import run_for_pairs
from rvalid.resampling.progress import progress_bar
from rvalid.resampling.refits import Job, predict_rows
from rvalid.responses.predicted import Predictions
from rvalid.results.held_out import HeldOut
from rvalid.results.run import Run
from rvalid.results.sources import held_out_of
from rvalid.results.stacking import stack
from rvalid.results.validation import Validation, runs_of
from rvalid.rng import derive_seed
from rvalid.splits.folds import MAX_PREDICTIONS
from rvalid.text import clip
from rvalid.threads import keeping_filters, one_blas_thread


@keeping_filters()
def importance(
    x: Validation, *, metric: OneMetric | None = None, times: int = 5, threshold: float | None = None
) -> pd.DataFrame:
    """How much worse a held-out metric gets when each variable is permuted. In R: ``vip::vi_permute``.

    Every fold is fitted again, and predicts its test rows with one variable shuffled among all the tested rows.
    All the terms made from a variable move together. Variables that are correlated stand in for one another, and
    shuffling one makes rows that could not occur, so this describes the model and not causes.

    Parameters
    ----------
    x
        A result.
    metric
        Any one metric. By default as for `plot_folds`.
    times
        How many permutations to average. They come from the result's seed.
    threshold
        As for `summary`.

    Returns
    -------
    DataFrame
        `model`, `variable`, `importance`, `std_error` and `metric`, with the most important first. The standard
        error is for chance in the rows tested and in the permutations, and takes the fits as they are.

    Examples
    --------
    >>> importance(cv(lm("mpg ~ acceleration + weight + year"), dataset("auto"), seed=1)).variable.tolist()
    ['weight', 'year', 'acceleration']
    """
    runs = runs_of(x, "importance")
    times = whole("times", times, 1, 1000)
    threshold = optional_threshold(threshold)
    chosen = one_metric(x, held_out_of(x), metric)
    tables = []
    for run in runs:
        by_variable = list(_permuted(run_for_pairs(run) if chosen.compares_pairs else run, times))
        for scored in by_variable[0][1].apart():
            rows = []
            for name, plain, permuted in by_variable:
                worse = _worsening(chosen, scored.alike(plain), [scored.alike(each) for each in permuted], threshold)
                rows.append((name, *worse, chosen.name))
            table = pd.DataFrame(rows, columns=["variable", "importance", "std_error", "metric"]).assign(**scored.keys)
            table = table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)
            tables.append((run.label, table))
    return stack(tables)


def _permuted(run: Run, times: int) -> Iterator[tuple[str, HeldOut, list[HeldOut]]]:
    """Each variable, with the predictions as they are and after each permutation, on the rows that all could make."""
    job = Job.of(run)
    nodes = [node for part in run.model.parts() for node in part.variables(job.tested.header).values()]
    names = list(dict.fromkeys(name for node in nodes for name in names_in(node) if name in job.tested.columns))
    if not names:
        raise RvalidError(f"{clip(str(run.label))!r} has no variables to permute.")
    if (total := len(names) * times * len(job.splits.test)) > MAX_PREDICTIONS:
        raise RvalidError(f"That would make {total:,} predictions; the limit is {MAX_PREDICTIONS:,}. Lower times.")
    found = _predictions(run, job, names, _donors(job, run.scheme.seed, times))
    plain = HeldOut.scoring(run, job.splits, run.results.predictions)
    for i, name in enumerate(names):
        permuted = found[i * times : (i + 1) * times]
        made = np.logical_and.reduce([each.made for each in [plain.predictions, *permuted]])
        if not made.any():
            raise RvalidError(f"No row can be predicted once {clip(name)!r} is permuted.")
        if lost := np.count_nonzero(plain.predictions.made & ~made):
            warn(f"Once {clip(name)!r} is permuted {lost:,} of the predictions cannot be made, so they are left out.")
        yield name, plain.take(made), [replace(plain, predictions=each).take(made) for each in permuted]


def _donors(job: Job, seed: int, times: int) -> Ints:
    """For each permutation, the row from which each tested row takes its value."""
    tested = np.unique(job.splits.test)
    generator = np.random.default_rng(derive_seed(seed, 0))
    donors = np.tile(np.arange(job.tested.n), (times, 1))
    donors[:, tested] = generator.permuted(donors[:, tested], axis=1)
    return donors


def _predictions(run: Run, job: Job, names: list[str], donors: Ints) -> list[Predictions]:
    """Of every test row, for each variable and within it for each permutation."""
    from joblib import Parallel, delayed

    bounds = job.splits.bounds
    found = [job.blank(bounds[-1]) for _ in range(len(names) * len(donors))]
    tasks = (delayed(_of_fold)(job, fold, names, donors) for fold in range(len(job.splits)))
    with progress_bar(len(job.splits), "importance", run.progress) as tick:
        for fold, parts in enumerate(Parallel(n_jobs=run.n_jobs, return_as="generator")(tasks)):
            for i, part in enumerate(parts):
                found[i] = found[i].filled(slice(bounds[fold], bounds[fold + 1]), part)
            tick(1)
    return found


def _of_fold(job: Job, fold: int, names: list[str], donors: Ints) -> list[Predictions]:
    """Nothing for a fold that cannot be fitted, which the run has already skipped."""
    with one_blas_thread():
        try:
            trained = job.model.train(job.training(fold))
        except RvalidError:
            return []
        rows = job.splits.test_rows(fold)
        return [part for name in names for part in _permuting(job, fold, trained, name, rows, donors[:, rows])]


def _permuting(job: Job, fold: int, trained: Trained, name: str, rows: Ints, donors: Ints) -> list[Predictions]:
    def shuffled(own: Ints, others: Ints) -> Table:
        table = job.seen_from(fold, trained, own)
        return replace(table, columns={**table.columns, name: job.tested.columns[name].take(others)})

    if job.want == "out_of_bag":
        return [trees_of(trained, shuffled(rows, each), job.scale).pooled() for each in donors]
    copies = shuffled(np.tile(rows, len(donors)), donors.ravel())
    predicted = predict_rows(trained, copies, np.arange(copies.n), job.blank(copies.n))[0]
    return [predicted.take(part) for part in np.arange(copies.n).reshape(donors.shape)]


def _worsening(metric: Metric, plain: HeldOut, permuted: list[HeldOut], threshold: float | None) -> tuple[float, float]:
    """How much further the metric moves from its ideal, on average, and the standard error of that."""
    ideal = metric.ideal
    if ideal is None:
        ideal = plain.predicting(plain.response.perfect_prediction()[plain.row]).estimate(metric, threshold)
        if not np.isfinite(ideal):
            raise RvalidError(f"{metric.name!r} has no finite value for perfect predictions, so worse has no meaning.")
    before = plain.pooled(threshold)
    after = [each.pooled(threshold) for each in permuted]
    old_miss = pooled_estimate(metric, before) - ideal
    new_misses = np.array([pooled_estimate(metric, cases) for cases in after]) - ideal
    change = float(np.abs(new_misses).mean() - abs(old_miss))
    if not np.isfinite(change):
        return change, np.nan
    if metric.influence is None:  # Resampling is slow, so the first permutation stands for all.
        return change, resampled_error(resampled_values(metric, after[0]) - resampled_values(metric, before))
    new = [np.sign(miss) * pooled_influence(metric, cases) for miss, cases in zip(new_misses, after, strict=True)]
    influence = np.mean(new, axis=0) - np.sign(old_miss) * pooled_influence(metric, before)
    return change, sandwich_error(before, influence, metric.by_class)
