from rvalid import *
from tests.contract import DATA, SchemeCase

MAP = {"east": DATA.day % 9, "north": DATA.day // 9}
FOLDS = spatial_folds(MAP, ["east", "north"], 2, size=3, buffer=1, seed=1)

SCHEMES = [
    SchemeCase(
        "spatial",
        lambda model, data, **options: cv(model, data, folds=FOLDS, **options),
        plain=False,
        models=("toy", "lm", "logistic", "tuned"),
    )
]
NOT_VERBS = "spatial_folds"
