import inspect
import pkgutil
import subprocess
import sys

import pytest

import rvalid


def test_heavy_libraries_load_only_when_needed():
    script = (
        "import sys; from rvalid import *\n"
        "heavy = lambda: sorted({'statsmodels', 'matplotlib', 'sklearn', 'docx'} & set(sys.modules))\n"
        "print(heavy()); summary(cv(glm('hurricane ~ temp', binomial), dataset('hurricanes'))); print(heavy())"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n[]\n"


def test_no_top_module_is_hidden_by_a_public_function():
    modules = {module.name for module in pkgutil.iter_modules(rvalid.__path__)}
    assert not modules & set(rvalid.__all__)


@pytest.mark.parametrize("name", [name for name in rvalid.__all__ if inspect.isfunction(getattr(rvalid, name))])
def test_a_public_function_documents_its_arguments_and_has_an_example(name):
    function = getattr(rvalid, name)
    assert ">>>" in function.__doc__
    assert [argument for argument in inspect.signature(function).parameters if argument not in function.__doc__] == []


@pytest.mark.parametrize(("name", "shape"), [("hurricanes", (408, 6)), ("seasons", (68, 6)), ("auto", (392, 9))])
def test_the_example_tables_load_from_any_folder(name, shape, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert rvalid.dataset(name).shape == shape


def test_an_unknown_table_lists_the_known_ones():
    with pytest.raises(rvalid.RvalidError, match=r"'hurricanes', 'seasons', 'auto'.* not 'iris'"):
        rvalid.dataset("iris")
