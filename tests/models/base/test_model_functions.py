import inspect

import pytest

from rvalid import *


@pytest.mark.parametrize(("function", "second"), [(lm, "data"), (polr, "data"), (glm, "family"), (glmer, "family")])
def test_help_shows_the_functions_own_arguments_and_docstring(function, second):
    arguments = list(inspect.signature(function).parameters)
    assert arguments[:2] == ["formula", second]
    assert "weights" in arguments
    assert "In R: " in inspect.getdoc(function)
