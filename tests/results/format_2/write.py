"""How version 0.2 wrote these tables, and its own summaries of them. Run it with that version only."""

import warnings
from pathlib import Path

import pandas as pd
from sklearn.svm import SVC

from rvalid import *

HERE = Path(__file__).parent
SAMPLE = pd.read_csv(HERE.parents[1] / "reference" / "sample.csv")
DATA = SAMPLE[:24].copy()
DATA["dose"] = pd.Categorical(DATA.dose, ["low", "mid", "high"], ordered=True)
DATA["code"] = DATA.dose.map({"low": "01", "mid": "1.10", "high": "NA"}).astype(str)
DATA["ward"] = ["1.1", "1.10", "NA", "007"] * 6
PATIENTS = dataset("patients")[:40]
COX = coxph("Surv(years, died) ~ age", horizon=5)


def folds(model, data=DATA, **options):
    return cv(model, data, k=2, seed=1, **options)


def results():
    return {
        "numbers": folds({"u": lm("y ~ u"), "v": lm("y ~ v")}, DATA[:10], reps=2),
        "zeros_and_ones": folds(lm("sick ~ u")),
        "counts": folds(glm("visits ~ u", poisson)),
        "overdispersed_counts": folds(glm_nb("visits ~ u")),
        "gamma": folds(glm("I(visits + 1) ~ u", Gamma("log"))),
        "trials": folds(glm("cbind(wins, trials - wins) ~ u", binomial)),
        "event_and_threshold": folds(glm("answer ~ u", binomial, event="no"), threshold=0.3),
        "scores": holdout(learner("answer ~ u + v", SVC()), DATA, 0.5, seed=1),
        "classes": folds(multinom("site ~ u")),
        "ordered_classes": folds(polr("dose ~ u")),
        "survival": folds(COX, PATIENTS),
        "survival_test_set": holdout(COX, PATIENTS, 0.5, seed=1),
        "sampling_weights": external(glm("sick ~ u", binomial, SAMPLE[24:]), DATA, sampling_weights="wt"),
        "bootstrap": bootstrap(lm("y ~ u"), DATA[:12], 4, seed=1),
        "quoted_labels": folds({"null": multinom("factor(code) ~ u")}, DATA.rename("{:03}".format), groups="ward"),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore", RvalidWarning)
    summaries = []
    for name, result in results().items():
        predictions(result).to_csv(HERE / f"{name}.csv", index=False)
        table = summary(pd.read_csv(HERE / f"{name}.csv")).drop(columns="apparent", errors="ignore")
        summaries.append(table.assign(file=name))
    pd.concat(summaries).to_csv(HERE / "summaries.csv", index=False)
