"""R's answers, written by make.R, and the tables that they are about."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import rvalid

HERE = Path(__file__).parent
R = json.loads((HERE / "answers.json").read_text(encoding="utf-8"))

SAMPLE = pd.read_csv(HERE / "sample.csv", parse_dates=["day"])
SAMPLE["dose"] = pd.Categorical(SAMPLE.dose, ["low", "mid", "high"], ordered=True)
AUTO, STORMS = rvalid.dataset("auto"), rvalid.dataset("hurricanes")
STORM = rvalid.glm("hurricane ~ temp", rvalid.binomial)


def answers(script):
    """What another R script of this folder wrote."""
    return json.loads((HERE / f"{script}.json").read_text(encoding="utf-8"))


def digest(values):
    """A weighted sum that changes if any value or its place does."""
    return np.sqrt(np.arange(1, len(values) + 1)) @ np.asarray(values, float)


def model_of(case):
    """The specification behind one of R["fits"]."""
    weights = case["weights"] or None
    if not case["family"]:
        return rvalid.lm(case["formula"], weights=weights)
    family = getattr(rvalid, case["family"].replace(".", "_"))(link=case["link"])
    return rvalid.glm(case["formula"], family, weights=weights)


def same(got, wanted, tolerance=1e-8):
    """Assert equal shapes and near-equal values. R's NA arrives as None."""
    got, wanted = np.asarray(got, float), np.asarray(wanted, float)
    assert got.shape == wanted.shape
    np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance / 10)


def metric(result, name, **options):
    """The row of the summary for one metric."""
    return rvalid.summary(result, metrics=name, **options).iloc[0]
