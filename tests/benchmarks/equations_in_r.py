"""Evaluate the equation of every fit of tests/publishing in R itself.

From the project's root: python -m tests.benchmarks.equations_in_r [path to Rscript]
"""

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from rvalid import equation
from tests.publishing import fits

SCRIPT = """
rows <- read.csv("rows.csv", check.names = FALSE, na.strings = "", stringsAsFactors = TRUE, encoding = "UTF-8")
rows$rank <- factor(rows$rank, c("low", "mid", "high"), ordered = TRUE)
rows$smokes <- rows$smokes == "True"
rows$day <- as.Date(rows$day)
squash <- function(x, by = 1) tanh(x / by)
lines <- readLines("lines.txt", encoding = "UTF-8")
values <- sapply(lines, function(line) rep_len(eval(str2lang(line), rows), nrow(rows)), USE.NAMES = FALSE)
write.table(matrix(sprintf("%.17g", values), nrow(rows)), "values.csv", sep = ",", row.names = FALSE, quote = FALSE)
"""


def main(rscript="Rscript"):
    warnings.simplefilter("ignore")
    lines, wanted = [], []
    for name in fits.MAKERS:
        if name not in fits.WITHOUT_EQUATION:
            found = equation(fits.fit_of(name))
            lines += [found] if isinstance(found, str) else found.values()
            rows = fits.NEW.dropna() if name in fits.FOR_COMPLETE_ROWS else fits.NEW
            wanted += [(name, column.dropna()) for _, column in fits.expected(name, rows).items()]
    with tempfile.TemporaryDirectory() as folder:
        fits.NEW.to_csv(Path(folder, "rows.csv"), index=False)
        Path(folder, "lines.txt").write_text("\n".join(lines) + "\n", "utf-8")
        subprocess.run([rscript, "-e", SCRIPT.replace("\n", ";").strip(";")], cwd=folder, check=True)
        values = pd.read_csv(Path(folder, "values.csv")).to_numpy()
    for (name, own), in_r, line in zip(wanted, values.T, lines, strict=True):
        gap = np.max(np.abs(in_r[own.index] - own.to_numpy()) / (1 + np.abs(own.to_numpy())))
        print(f"{gap:8.1e} {'' if gap <= fits.tolerance(name) else 'WRONG':5} {len(line):6,} characters  {name[:60]}")


if __name__ == "__main__":
    main(*sys.argv[1:])
