"""The saved models in format_1, which every later release must open.

`python -m tests.publishing.samples` writes those that are lacking. It never writes one again.
"""

import json
import warnings
from pathlib import Path

import pandas as pd

import rvalid as rv
from tests.publishing import fits

FOLDER = Path(__file__).parent / "format_1"
KINDS = {
    "splines": "ns(x, 4) + bs(z, df = 6) + rcs(age, 4)",
    "odd_names": "odd + `body mass` + log(`body mass`):odd",
    "dates": next(terms for terms in fits.TERMS if terms.startswith("day")),
    "ordered": next(terms for terms in fits.TERMS if terms.startswith("as.numeric(rank)")),
    "aliased": "x + z + I(x + z) + gappy + group",
    "own_function": "squash(x, by = 2) + squash(z - mean(z))",
    "cox_strata": "cox strata",
    "cox_lasso": "cox net",
    "published_score": "published score",
    "impute_median": "median",
    "impute_regression": "regression",
    "impute_multiple": "multiple",
    "impute_matching": "matching",
    "original_scale": "mixed log y",
    "recalibrated_cox": "recalibrated cox",
    "recalibrated_scale": "recalibrated log y",
}
KINDS |= {name: name for name in ["logit", "shares", "glm_nb", "glmnet", "cox", "competing", "lmer", "glmer"]}
KINDS |= {name: name for name in ["multinom", "polr", "gam", "regsubsets", "published"]}


def rows():
    found = pd.read_csv(FOLDER / "rows.csv", parse_dates=["day"])
    return found.astype({"rank": pd.CategoricalDtype(["low", "mid", "high"], ordered=True)})


def predicted(fit, name):
    table = rows().dropna(subset="level") if name == "impute_matching" else rows()
    return pd.DataFrame(rv.predict(fit, table, "lp" if name == "published_score" else "response")).to_numpy()


def main():
    """The expected predictions are those of the fits, and not of the files."""
    warnings.simplefilter("ignore")
    FOLDER.mkdir(exist_ok=True)
    if not (FOLDER / "rows.csv").exists():
        fits.NEW.head(12).to_csv(FOLDER / "rows.csv", index=False)
    record = FOLDER / "expected.txt"
    for name, kind in KINDS.items():
        if not (path := FOLDER / f"{name}.json").exists():
            rv.write_model(fits.fit_of(kind), path)
            with record.open("a") as lines:
                lines.write(f"{name} {json.dumps(predicted(fits.fit_of(kind), name).tolist())}\n")


if __name__ == "__main__":
    main()
