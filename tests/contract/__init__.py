"""What every model promises in every scheme.

A file in `cases` may add MODELS, SCHEMES and, for new public names, the WORKS, ARGUMENTS and NOT_VERBS of `verbs.py`.
"""

from collections.abc import Callable, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd


def _simulate(n=72):
    rng = np.random.default_rng(2)
    x, z = rng.normal(size=(2, n))
    site = np.arange(n) % 8
    signal = x - 0.5 * z + 0.5 * rng.normal(size=8)[site]
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "gappy": np.where(rng.random(n) < 0.15, np.nan, z + rng.normal(size=n)),
            "kind": np.array(list("abc"))[np.arange(n) % 3],
            "site": [f"site {i}" for i in site],
            "day": np.arange(n),
            "y": 10 + signal + rng.normal(size=n),
            "sick": np.where(signal + 2 * rng.normal(size=n) > 0, "yes", "no"),
            "count": rng.negative_binomial(2, 2 / (2 + np.exp(1 + 0.4 * signal))),
            "grade": pd.qcut(signal + 2 * rng.normal(size=n), 3, ["low", "middle", "high"]),
            "time": rng.exponential(np.exp(-0.5 * signal)).round(2) + 0.01,
            "status": (rng.random(n) < 0.75).astype(int),
        }
    )


DATA = _simulate()
RESPONSES = ["y", "sick", "count", "grade", "time", "status"]
PREDICTORS = ["x", "z", "gappy"]


NUMBER, TWO_CLASSES, CLASSES, SURVIVAL = "a number", "two classes", "three or more classes", "a survival time"
SCORES = "two classes, with scores in place of probabilities"
EVERY_RESPONSE = (NUMBER, TWO_CLASSES, SCORES, CLASSES, SURVIVAL)

REGRESSION = frozenset({"coefficients", "inference", "likelihood", "term tests"})
"""What any model fitted by maximum likelihood has. `verbs.py` shows what each word allows, and has more words."""
GLM = REGRESSION | {"row statistics", "diagnostic plots"}


@dataclass(frozen=True)
class ModelCase:
    """A model of DATA. One that is random has its own seed.

    `response` and `has` decide which verbs must work on it, and so which must refuse it.
    `splits_again` marks a model with inner folds, which respect the outer scheme as a hand-written loop does not.
    `clusters` is a column whose clusters a bootstrap draws whole. Each copy of one is then a cluster of its own.
    `predicts` is the `type` at which `predict` gives the numbers that `predictions` has.
    """

    name: str
    model: Any
    response: str = NUMBER
    has: Set[str] = frozenset()
    splits_again: bool = False
    predicts: str = "response"
    tolerance: float = 1e-5
    clusters: str | None = None


@dataclass(frozen=True)
class SchemeCase:
    """`run(model, data, **options)` validates. `plain` says that no groups, time or copies reach inner folds."""

    name: str
    run: Callable
    plain: bool = True
    has_method: bool = True
    draws_rows: bool = False
    models: tuple[str, ...] = ()
    """A few models, for a scheme whose kind of splits another case already tries on all."""


FIT, RESULT, BOOTSTRAP = "a fit", "any result", "a bootstrap"


@dataclass(frozen=True)
class Works:
    """These verbs must work `on` those things, for those `responses`, if the model has what is `needed`."""

    verbs: str
    on: tuple[str, ...] = (FIT, RESULT)
    responses: tuple[str, ...] = EVERY_RESPONSE
    needed: str | None = None
