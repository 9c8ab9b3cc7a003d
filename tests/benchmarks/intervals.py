"""How often each interval holds the truth, and how often `compare` finds a difference, real or not.

Every data set has its own seed. The truth is the value, on 40 times as many fresh rows, of the final fit.
"""

import argparse
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from interval_settings import COVERAGE, EQUAL_MODELS, IGNORED_GROUPS, NESTED, OPTIMISM, UNEQUAL_MODELS, Linear, Logistic
from joblib import Parallel, delayed
from scipy.stats import norm

from rvalid import *
from rvalid.resampling.all_rows import on_all_rows
from rvalid.results.sources import held_out_of


def validate(setting, seed):
    """A result on a new data set, and each metric's true value."""
    rng = np.random.default_rng(seed)
    population = setting.population
    metrics = list(setting.metrics or population.metrics)
    data = population.draw(rng, setting.n)
    result = setting.scheme(setting.model or population.model(), data, seed=seed, metrics=metrics, **setting.options)
    fresh = population.draw(rng, 40 * setting.n)
    weights = setting.options.get("sampling_weights")
    truth = external(final_fit(result), fresh, metrics=metrics, sampling_weights=weights)
    return result, truth.iloc[0]


def judge(method, metrics, low, high, truth):
    """A record for each metric. One that is undefined in this data set, and so has no bounds, is left out."""
    return [
        {"metric": metric, "method": method, "hit": below <= truth[metric] <= above, "width": above - below}
        for metric, below, above in zip(metrics, low, high, strict=True)
        if not np.isnan([below, above, truth[metric]]).any()
    ]


def covers(setting, seed, intervals=("naive", "full")):
    result, truth = validate(setting, seed)
    found = []
    for interval in intervals:
        table = summary(result, interval=interval)
        found += judge(interval, table.metric, table.conf_low, table.conf_high, truth)
    return found


def nested_covers(setting, seed):
    return covers(setting, seed, ("naive", "nested"))


def optimism_covers(setting, seed):
    result, truth = validate(setting, seed)
    table = optimism(result)
    below, above = rms_reach(result)
    return [
        *judge("rms", table.metric, table.corrected - below, table.corrected + above, truth),
        *judge("rvalid", table.metric, table.conf_low, table.conf_high, truth),
    ]


def rms_reach(result):
    """How far the limits of rms::validate lie from the corrected value (Harrell 2025)."""
    (held_out,) = held_out_of(result)
    run = held_out.run
    gaps = optimism_by_resample(held_out, run, result._metrics, None)
    on_original = np.full(gaps.shape, np.nan)
    for folds, everywhere in on_all_rows(run):
        cases = everywhere.cases("fold")
        on_original[:, folds] = [metric(cases) for metric in result._metrics]
    spread = gaps - 0.25 * on_original
    spread -= np.nanmean(spread, axis=1, keepdims=True)
    return [
        norm.ppf(0.975) * np.sqrt(np.nansum(spread**2 * side, axis=1) / np.maximum(side.sum(axis=1) - 1, 1))
        for side in (spread >= 0, spread <= 0)
    ]


def rejects(comparison, seed):
    found = []
    for kind, metrics in ((Linear, ["mse"]), (Logistic, ["log_loss", "auc"])):
        rng = np.random.default_rng(comparison.first_seed + seed)
        population = kind(10, 0.7, group_size=comparison.group_size)
        data = population.draw(rng, 200)
        data["x1"] += comparison.handicap * rng.normal(size=len(data))
        models = {terms: population.model(terms) for terms in comparison.terms}
        result = cv(models, data, seed=seed, metrics=metrics, **comparison.options)
        for metric in metrics:
            for interval in ("naive", "full"):
                p_value = compare(result, metric=metric, interval=interval).p_value[1]
                found.append({"metric": metric, "method": interval, "hit": p_value < 0.05})
    return found


def quietly(trial, setting, seed):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RvalidWarning)
        return [{"seed": seed, **record} for record in trial(setting, seed)]


def records_of(trial, setting, name, options):
    """The records of all a setting's data sets. Those already saved are not made again."""
    path = options.save and options.save / f"{name}.csv"
    records = pd.read_csv(path).to_dict("records") if path and path.exists() else []
    seeds = set(range(options.data_sets or setting.data_sets)) - {record["seed"] for record in records}
    for found in Parallel(options.jobs)(delayed(quietly)(trial, setting, seed) for seed in sorted(seeds)):
        records += found
    records = pd.DataFrame(records)
    if path:
        records.to_csv(path, index=False)
    return records


def markdown(table):
    rows = [[table.index.name or "", *table.columns], ["---"] * (table.shape[1] + 1), *table.itertuples()]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def tabulate(title, trial, settings, options):
    """Print a row for each setting, with the first method's percentage and then the second's in each cell."""
    rows = {}
    rates = []
    for name, setting in settings.items():
        if not re.search(options.only, f"{title}, {name}"):
            continue
        records = records_of(trial, setting, f"{title}, {name}", options)
        cells = records.groupby(["metric", "method"], sort=False)
        rate = 100 * cells.hit.mean().unstack(sort=False)
        rows[name] = {"data sets": records.seed.nunique()}
        if "width" in records:
            width = cells.width.median().unstack(sort=False)
            rows[name]["width"] = f"{(width.iloc[:, 1] / width.iloc[:, 0]).median():.2f}×"
        shown = {metric: f"{first:.3g} → {second:.3g}" for metric, (first, second) in rate.iterrows()}
        if "other" in title:  # These rows have few metrics in common.
            shown = {"coverage": "; ".join(f"{metric} {cell}" for metric, cell in shown.items())}
        rows[name] |= shown
        rates.append(rate)
    if rows:
        table = pd.DataFrame(rows.values(), pd.Index(rows, name="setting")).fillna("")
        print(f"\n{title}\n\n{markdown(table)}", flush=True)
    return rates


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the rows whose 'title, name' matches this regular expression")
    parser.add_argument("--data-sets", type=int, help="the number for every row, in place of its own")
    parser.add_argument("--jobs", type=int, default=1, help="processes")
    parser.add_argument("--save", type=Path, help="a folder that keeps each row's records, from which a run resumes")
    options = parser.parse_args()
    if options.save:
        options.save.mkdir(parents=True, exist_ok=True)
    for name, trial, tables in (("full", covers, COVERAGE), ("optimism", optimism_covers, OPTIMISM)):
        rates = []
        for kind, settings in tables.items():
            rates += tabulate(f"{name}, {kind}", trial, settings, options)
        if rates:
            print(f"\nAll cells of {name}\n\n{markdown(pd.concat(rates).describe().round(1))}")
    tabulate("ignored groups", covers, IGNORED_GROUPS, options)
    tabulate("nested", nested_covers, NESTED, options)
    tabulate("compare, equal models", rejects, EQUAL_MODELS, options)
    tabulate("compare, unequal models", rejects, UNEQUAL_MODELS, options)


if __name__ == "__main__":
    main()
