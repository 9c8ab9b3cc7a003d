"""Whole rvalid calls timed beside their peers in one run, printed as a Markdown table.

Usage: python tests/benchmarks/speed.py [--cpu] [--short] [WORD ...]

It fails if a row is below its floor, or over its memory.
"""

import argparse
import importlib
import os
import platform
import sys
import time
import tracemalloc
import warnings
from importlib.metadata import version
from pathlib import Path

from threadpoolctl import threadpool_limits

MOST_TURNS = 5
ENOUGH_SECONDS = 8
IN_THE_MANUAL = [
    "lm, 10-fold, 1,000,000 × 20",
    "logistic, 10-fold, 200,000 × 20",
    "logistic, leave-one-out, 2,000 × 10",
    "logistic, 200 resamples, 2,000 × 10",
    "Cox, 10-fold, 2,000 × 10",
    "`lmer`, random slope, 10-fold, 7,000 rows in 160 groups",
    "`step` of a logistic glm, 10-fold, 1,000 × 20",
]


def all_rows():
    """The rows of linear models come first."""
    names = sorted(path.stem for path in Path(__file__).parent.glob("speed_*.py"))
    names.sort(key=lambda name: name != "speed_linear")
    return [row for name in names for row in importlib.import_module(name).ROWS]


def seconds(work, clock):
    start = clock()
    work()
    return clock() - start


def best_times(ours, peer, clock):
    """The two take turns, so that a busy spell slows both."""
    own, theirs = [], []
    while len(own) < MOST_TURNS and sum(own) + sum(theirs) < ENOUGH_SECONDS:
        own.append(min(seconds(ours, clock), seconds(ours, clock)))
        theirs.append(seconds(peer, clock))
    return min(own), min(theirs)


def peak_megabytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def print_table(rows, clock):
    """Returns the names of the rows that are too slow or too large."""
    print("| work | seconds | MB | peer | times as fast | floor |")
    print("| --- | ---: | ---: | --- | ---: | ---: |")
    failed = []
    for row in rows:
        ours, peer = row.make()
        own, theirs = best_times(ours, peer, clock)
        ratio = theirs / own
        shown = f"{ratio:.0f}" if ratio >= 10 else f"{ratio:#.2g}"
        floor = "" if row.floor is None else f"{row.floor:.2g}"
        megabytes = peak_megabytes(ours)
        print(f"| {row.work} | {own:.3f} | {megabytes:.0f} | {row.peer} | {shown} | {floor} |", flush=True)
        if ratio < (row.floor or 0) or megabytes > row.most_megabytes:
            failed.append(row.work)
    return failed


def setting(counts_cpu):
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "pandas", "scikit-learn", "statsmodels"))
    clock = "CPU times on one thread" if counts_cpu else f"elapsed times on {os.cpu_count()} cores"
    return f"These are {clock}, with Python {platform.python_version()}, {packages}."


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the rows whose work holds one of these")
    parser.add_argument("--cpu", action="store_true", help="on a busy machine: use one thread, and count its CPU time")
    parser.add_argument("--short", action="store_true", help="print only the table of vignettes/performance.md")
    options = parser.parse_args()
    rows = {row.work: row for row in all_rows()}
    offered = [rows[work] for work in (IN_THE_MANUAL if options.short else rows)]
    chosen = [row for row in offered if not options.words or any(word in row.work for word in options.words)]
    warnings.simplefilter("ignore")
    with threadpool_limits(1 if options.cpu else None):
        failed = print_table(chosen, time.process_time if options.cpu else time.perf_counter)
    print(f"\n{setting(options.cpu)}")
    if failed:
        sys.exit(f"Too slow or too large: {'; '.join(failed)}")
