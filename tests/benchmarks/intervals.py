"""How often the naive and the default interval hold the truth, and how often `compare` finds a difference.

The truth is the final fit's value on many fresh rows. Each data set has its own, since the error of one shared sample
would move a whole cell. No two data sets share a seed, and the methods were settled on other seeds than these.
"""

import argparse
import re
import warnings
from zlib import crc32

import numpy as np
import pandas as pd
from interval_settings import COMPARISONS, COVERAGE, Linear, Logistic

from rvalid import *

FRESH_ROWS = 12_000
INTERVALS = ("naive", "auto")


def data_sets(name, population, n, options):
    """Each data set, with a seed for its folds and with fresh rows."""
    for i in range(options.data_sets):
        rng = np.random.default_rng([options.seed, crc32(name.encode()), i + 1])
        yield population.draw(rng, n), int(rng.integers(10**9)), population.draw(rng, FRESH_ROWS)


def coverage(name, setting, options):
    population = setting.population
    metrics = list(setting.metrics or population.metrics)
    for data, seed, fresh in data_sets(name, population, setting.n, options):
        result = setting.scheme(
            setting.model or population.model(), data, seed=seed, metrics=metrics, **setting.options
        )
        yield from hits(result, external(final_fit(result), fresh, metrics=metrics).iloc[0])


def hits(result, truth):
    """A record for each metric and interval. Where the estimate is undefined there is nothing to judge."""
    for interval in INTERVALS:
        for row in summary(result, interval=interval).dropna(subset="estimate").itertuples():
            hit = row.conf_low <= truth[row.metric] <= row.conf_high
            yield {"metric": row.metric, "interval": interval, "hit": hit, "width": row.conf_high - row.conf_low}


def rejections(name, comparison, options):
    """Whether the test finds a difference, and whether its interval misses that between the two final fits."""
    for kind, metrics in ((Linear, ["mse"]), (Logistic, ["log_loss", "auc"])):
        population = kind(6, 0.8, group_size=comparison.group_size)
        models = {terms: population.model(terms) for terms in comparison.terms}
        for data, seed, fresh in data_sets(f"{name}, {kind.__name__}", population, 160, options):
            noise = np.random.default_rng(seed)
            for rows in (data, fresh):
                rows["x1"] += comparison.handicap * noise.normal(size=len(rows))
            result = comparison.scheme(models, data, seed=seed, metrics=metrics, **comparison.options)
            first, second = (external(final_fit(result, terms), fresh, metrics=metrics).iloc[0] for terms in models)
            for metric in metrics:
                for interval in INTERVALS:
                    row = compare(result, metric=metric, interval=interval).iloc[1]
                    misses = not row.conf_low <= second[metric] - first[metric] <= row.conf_high
                    yield {"metric": f"{metric} rejects", "interval": interval, "hit": row.p_value < 0.05}
                    yield {"metric": f"{metric} misses", "interval": interval, "hit": misses}


def cells(name, records):
    """Print and return each metric's percentages, with the default's width over the naive one's."""
    by_cell = pd.DataFrame(records).groupby(["metric", "interval"], sort=False)
    table = 100 * by_cell.hit.mean().unstack(sort=False)
    shown = [f"{metric} {row.naive:.1f} → {row.auto:.1f}" for metric, row in table.iterrows()]
    if "width" in by_cell.obj:
        widths = by_cell.width.median().unstack(sort=False)
        table["width"] = widths.auto / widths.naive
        shown.append(f"width {table.width.median():.2f}×")
    print(f"{name}: {'; '.join(shown)}", flush=True)
    return table


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", default="", help="run the settings whose name matches this regular expression")
    parser.add_argument("--data-sets", type=int, default=400)
    parser.add_argument("--seed", type=int, default=13)
    warnings.simplefilter("ignore", RvalidWarning)
    return parser.parse_args()


def main():
    options = arguments(__doc__)
    print("Percentages, naive → default")
    found = {}
    for kind, settings in COVERAGE.items():
        for name, setting in settings.items():
            if re.search(options.only, title := f"{kind}, {name}"):
                found[kind, name] = cells(title, coverage(title, setting, options))
    for name, comparison in COMPARISONS.items():
        if re.search(options.only, title := f"compare, {name}"):
            cells(title, rejections(title, comparison, options))
    if found:
        every = pd.concat(found)
        spread = {"naive": ["median", "min"], "auto": ["count", "median", "min", "max"], "width": "median"}
        print(every.groupby(level=0, sort=False).agg(spread).round(2), every.describe().round(2), sep="\n\n")


if __name__ == "__main__":
    main()
