from rvalid import *
from tests.contract import ModelCase

MODELS = [
    ModelCase("multinom", multinom("grade ~ x + z")),
    ModelCase("polr", polr("grade ~ scale(x) + kind")),
]
