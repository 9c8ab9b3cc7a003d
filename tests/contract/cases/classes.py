from rvalid import *
from tests.contract import CLASSES, REGRESSION, ModelCase

MODELS = [
    ModelCase("multinom", multinom("grade ~ x + z"), CLASSES, REGRESSION),
    ModelCase("polr", polr("grade ~ scale(x) + kind"), CLASSES, REGRESSION | {"vif"}),
]
