"""The cases of all the files in `cases`, and their results, each made once."""

from functools import cache
from importlib import import_module
from pathlib import Path

from rvalid import external
from tests.contract import DATA

FILES = [
    import_module(f"tests.contract.cases.{path.stem}") for path in sorted(Path(__file__).parent.glob("cases/*.py"))
]
MODELS = {case.name: case for file in FILES for case in getattr(file, "MODELS", [])}
SCHEMES = {case.name: case for file in FILES for case in getattr(file, "SCHEMES", [])}
PAIRS = [(model, name) for name, case in SCHEMES.items() for model in case.models or MODELS]
ONE_OF_EACH_RESPONSE = ["logistic", "lm", "scores", "polr", "cox"]


def run(model, scheme, data=DATA, **options):
    return SCHEMES[scheme].run(MODELS[model].model, data, seed=1, **options)


result_of = cache(run)


@cache
def fit_of(model):
    return MODELS[model].model.fit(DATA)


@cache
def external_of(model):
    """A fit to the first rows, and its validation on the others."""
    fit = MODELS[model].model.fit(DATA[:48])
    return fit, external(fit, DATA[48:])
