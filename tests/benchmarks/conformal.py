"""How often prediction intervals hold for new rows, printed as the table of vignettes/ranges.md.

Usage: python tests/benchmarks/conformal.py [DATA_SETS]. Each data set has 100 training rows and 500 new ones.
"""

import sys

import numpy as np
import pandas as pd

from rvalid import *

LINE = lm("y ~ x")
LEVELS = (0.8, 0.99)


def simulate(rng, n, errors):
    x = rng.uniform(0, 10, n)
    return pd.DataFrame({"x": x, "y": x + errors(rng, n)})


def in_groups(rng, groups, size):
    """A few large groups have small errors, so that rows taken alone would give too narrow an interval."""
    sizes = np.where(np.arange(groups) % 10 == 0, 20 * size, size)
    group = np.repeat(np.arange(groups), sizes)
    effects = rng.normal(size=groups) * np.where(sizes > size, 0.2, 2)
    return simulate(rng, len(group), lambda rng, n: effects[group] + rng.normal(0, 0.3, n)).assign(group=group)


def held(bounds, new):
    """The share of new rows covered. With groups, that of a row from a new group."""
    covered = new.y.between(bounds.lwr, bounds.upr)
    return covered.groupby(new.group).mean().mean() if "group" in new else covered.mean()


def one_data_set(setting, seed):
    rng = np.random.default_rng(seed)
    if setting == "unequal groups":
        old, new, groups = in_groups(rng, 100, 1), in_groups(rng, 100, 1), "group"
    else:
        errors = {"normal": lambda rng, n: rng.normal(size=n), "log-normal": lambda rng, n: rng.lognormal(size=n)}
        old, new, groups = simulate(rng, 100, errors[setting]), simulate(rng, 500, errors[setting]), None
    sources = {"the model's own": LINE.fit(old), "conformal": cv(LINE, old, groups=groups, seed=seed)}
    return {
        (f"{level:.0%}", name): held(predict(source, new, interval="prediction", level=level), new)
        for level in LEVELS
        for name, source in sources.items()
    }


if __name__ == "__main__":
    seeds = range(1000, 1000 + int(sys.argv[1] if len(sys.argv) > 1 else 400))
    settings = ("normal", "log-normal", "unequal groups")
    table = pd.DataFrame({each: pd.DataFrame([one_data_set(each, seed) for seed in seeds]).mean() for each in settings})
    table.index = [f"{level}, {name}" for level, name in table.index]
    print((100 * table.T).rename_axis("errors").to_markdown(floatfmt=".1f"))
