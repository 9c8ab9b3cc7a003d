"""What the first `summary` of a 10-fold run costs, as a multiple of the run itself."""

import time
import warnings

import numpy as np
from interval_settings import Classes, Linear, Logistic, Times

from rvalid import *

FOREST = random_forest("y ~ . - team", ntree=20)
SETTINGS = {
    "lm, 200,000 × 10": (Linear(10, 0.7), 200_000, None),
    "glm, 200,000 × 10": (Logistic(10, 0.7), 200_000, None),
    "multinom, 200,000 × 10": (Classes(10, 0.7), 200_000, None),
    "coxph, 200,000 × 10": (Times(10, 0.5), 200_000, None),
    "glm, 400 × 2": (Logistic(2, 0.7), 400, None),
    "forest, 2,000 × 5": (Linear(5, 0.7), 2_000, FOREST),
}


def seconds(function, *arguments, **options):
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def main():
    warnings.simplefilter("ignore", RvalidWarning)
    for name, (population, n, model) in SETTINGS.items():
        model, data = model or population.model(), population.draw(np.random.default_rng(1), n)
        summary(cv(model, data.head(200), seed=1))  # Imports are not timed.
        result, run = seconds(cv, model, data, seed=1)
        default, naive = seconds(summary, result)[1], seconds(summary, cv(model, data, seed=1), interval="naive")[1]
        print(f"{name}: run {run:.3f} s; summary {default / run:.1f}×, or naive {naive / run:.1f}×", flush=True)


if __name__ == "__main__":
    main()
