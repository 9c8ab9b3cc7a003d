"""Whole analyses beside R's, on one thread and the same data. It prints a Markdown table.

    python tests/benchmarks/race.py [--rscript PATH] [JOB ...]

Each time is the least CPU time of a few runs, so it leaves out start-up and imports. The ratio is R's time over
rvalid's, and the exit status is 1 if one is below its floor. Without R the race is skipped, as is a job whose R package
is not installed.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import rvalid as rv

RUNS = 3
NO_PACKAGE = 3
R_TIMER = """
if (!requireNamespace("{package}", quietly = TRUE)) quit(status = {no_package})
suppressMessages({{library(survival); library({package})}})
data <- read.csv(commandArgs(trailingOnly = TRUE))
predictors <- setdiff(names(data), c("y", "status"))
in_ten_folds <- function(work) {{
  fold <- sample(rep_len(1:10, nrow(data)))
  for (i in 1:10) work(data[fold != i, ], data[fold == i, ])
}}
cpu_time <- function() {{
  set.seed(1)
  used <- system.time({call})
  used[["user.self"]] + used[["sys.self"]]
}}
cat("\\n", min(replicate({runs}, cpu_time())))
"""


def predictors(n, p):
    """Correlated normal columns, a signal from the first three, and the generator for what follows."""
    random = np.random.default_rng(0)
    x = random.normal(size=(n, p)) + random.normal(scale=0.5, size=(n, 1))
    return pd.DataFrame(x).add_prefix("x"), x[:, :3].sum(axis=1) / 2, random


def numbers(n, p):
    data, signal, random = predictors(n, p)
    return data.assign(y=random.logistic(signal))


def two_classes(n, p):
    return numbers(n, p).assign(y=lambda data: (data.y > 0).astype(int))


def grades(n, p):
    return numbers(n, p).assign(y=lambda data: np.searchsorted([-1.5, 0, 1.5], data.y))


def with_gaps(n, p):
    """A fifth of the values of each predictor that matters are missing."""
    data, random = two_classes(n, p), np.random.default_rng(1)
    return data.assign(**{name: data[name].where(random.random(n) > 0.2) for name in ("x0", "x1", "x2")})


def clustered(n, p):
    data, signal, random = predictors(n, p)
    site = random.integers(50, size=n)
    return data.assign(site=site, y=(random.logistic(signal + random.normal(size=50)[site]) > 0).astype(int))


def censored(n, p):
    data, signal, random = predictors(n, p)
    return data.assign(y=random.exponential(np.exp(-signal)), status=random.binomial(1, 0.7, n))


@dataclass(frozen=True)
class Job:
    """`simulate` makes the data from their `shape`, which is rows by predictors. R's call finds them in `data`."""

    work: str
    simulate: Callable[[int, int], pd.DataFrame]
    shape: tuple[int, int]
    in_rvalid: Callable[[pd.DataFrame], object]
    package: str
    in_r: str
    floor: float
    goal: float | None = None


MIXED = "y ~ x0 + x1 + x2 + (1 | site)"
SMOOTH = "y ~ s(x0) + s(x1) + s(x2) + x3"
JOBS = {
    "optimism": Job(
        "bootstrap optimism, logistic",
        two_classes,
        (500, 10),
        lambda data: rv.optimism(rv.bootstrap(rv.glm("y ~ .", rv.binomial), data, 200, seed=1)),
        "rms",
        'validate(lrm(reformulate(predictors, "y"), data, x = TRUE, y = TRUE), B = 200)',
        floor=10,
        goal=30,
    ),
    "cox-optimism": Job(
        "bootstrap optimism, Cox",
        censored,
        (1_000, 10),
        lambda data: rv.optimism(rv.bootstrap(rv.coxph("Surv(y, status) ~ .", horizon=1), data, 100, seed=1)),
        "rms",
        'validate(cph(reformulate(predictors, "Surv(y, status)"), data, x = TRUE, y = TRUE), B = 100)',
        floor=3,
        goal=10,
    ),
    "impute-step": Job(
        "imputation and selection in a bootstrap",
        with_gaps,
        (350, 10),
        lambda data: rv.bootstrap(rv.impute(rv.step(rv.glm("y ~ .", rv.binomial)), m=5), data, 10, seed=1),
        "mice",
        """for (rows in c(list(seq_len(nrow(data))), replicate(10, sample(nrow(data), replace = TRUE), FALSE))) {
          imputed <- mice(data[rows, ], m = 5, printFlag = FALSE)
          for (filled in complete(imputed, "all")) step(glm(y ~ ., binomial, filled), trace = 0)
        }""",
        floor=8,
        goal=15,
    ),
    "lasso-binary": Job(
        "logistic lasso, ten folds",
        two_classes,
        (300, 30),
        lambda data: rv.cv(rv.glmnet("y ~ .", rv.binomial), data, seed=1),
        "glmnet",
        'in_ten_folds(function(train, test) cv.glmnet(as.matrix(train[predictors]), train$y, family = "binomial"))',
        floor=0.6,
        goal=1.5,
    ),
    "lasso-wide": Job(
        "lasso with more columns than rows",
        numbers,
        (200, 2_000),
        lambda data: rv.glmnet("y ~ .", data=data, seed=1),
        "glmnet",
        "cv.glmnet(as.matrix(data[predictors]), data$y)",
        floor=0.6,
        goal=1.5,
    ),
    "glmer": Job(
        "`glmer`, ten folds",
        clustered,
        (2_000, 3),
        lambda data: rv.cv(rv.glmer(MIXED, rv.binomial), data, seed=1),
        "lme4",
        f"in_ten_folds(function(train, test) predict(glmer({MIXED}, train, binomial), test))",
        floor=8,
        goal=20,
    ),
    "polr": Job(
        "`polr`, ten folds",
        grades,
        (4_000, 10),
        lambda data: rv.cv(rv.polr("ordered(y) ~ ."), data, seed=1),
        "MASS",
        "in_ten_folds(function(train, test) predict(polr(ordered(y) ~ ., train), test))",
        floor=4,
        goal=10,
    ),
    "gam": Job(
        "logistic `gam` by REML, ten folds",
        two_classes,
        (1_500, 4),
        lambda data: rv.cv(rv.gam(SMOOTH, rv.binomial, method="REML"), data, seed=1),
        "mgcv",
        f'in_ten_folds(function(train, test) predict(gam({SMOOTH}, binomial, train, method = "REML"), test))',
        floor=2,
    ),
    "subsets": Job(
        "best subsets, ten folds",
        numbers,
        (500, 20),
        lambda data: rv.cv(rv.regsubsets("y ~ .", nvmax=20), data, seed=1),
        "leaps",
        "in_ten_folds(function(train, test) summary(regsubsets(y ~ ., train, nvmax = 20)))",
        floor=1,
    ),
}


def rvalid_seconds(job, data):
    seconds = []
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=rv.RvalidWarning):
        for _ in range(RUNS):
            start = time.process_time()
            job.in_rvalid(data)
            seconds.append(time.process_time() - start)
    return min(seconds)


def r_seconds(job, data, rscript):
    """None if R lacks the job's package."""
    with tempfile.TemporaryDirectory() as folder:
        script, table = Path(folder, "job.R"), Path(folder, "data.csv")
        script.write_text(R_TIMER.format(package=job.package, no_package=NO_PACKAGE, call=job.in_r, runs=RUNS))
        data.to_csv(table, index=False)
        done = subprocess.run([rscript, script, table], capture_output=True, text=True, check=False)
    if done.returncode == NO_PACKAGE:
        return None
    if done.returncode:
        sys.exit(f"R failed on {job.work}:\n{done.stderr}")
    return float(done.stdout.split()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rscript", default="Rscript", help="R's Rscript, if it is not on the PATH")
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of {', '.join(JOBS)}; by default all")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.jobs if name not in JOBS]:
        parser.error(f"there is no job {unknown[0]!r}. Choose from {', '.join(JOBS)}.")
    if not (rscript := shutil.which(arguments.rscript)):
        print(f"Skipped: {arguments.rscript} was not found. Put R on the PATH, or give --rscript.")
        return 0

    # R reads these as it starts, and so does any library that rvalid has yet to load.
    os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"))
    print("| job | rows × predictors | against | R, s | rvalid, s | ratio | floor | goal |")
    print("| --- | --- | --- | --- | --- | --- | --- | --- |")
    remarks, failed = [], False
    for name in arguments.jobs or JOBS:
        job = JOBS[name]
        data = job.simulate(*job.shape)
        if (theirs := r_seconds(job, data, rscript)) is None:
            remarks.append(f"Skipped {name}: R has no package {job.package}.")
            continue
        ours = rvalid_seconds(job, data)
        size = "{:,} × {:,}".format(*job.shape)
        cells = [job.work, size, job.package, f"{theirs:.2f}", f"{ours:.2f}", f"{theirs / ours:.3g}", job.floor]
        print("|", " | ".join(map(str, [*cells, job.goal or ""])), "|", flush=True)
        if theirs / ours < job.floor:
            remarks.append(f"{name} is below its floor.")
            failed = True
    print("", *remarks, sep="\n")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
