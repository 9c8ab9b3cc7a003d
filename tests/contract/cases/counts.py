from rvalid import glm_nb
from tests.contract import GLM, ModelCase

MODELS = [ModelCase("negative binomial", glm_nb("count ~ x + offset(z / 10)"), has=GLM)]
