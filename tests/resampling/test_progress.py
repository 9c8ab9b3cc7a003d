import sys
from types import SimpleNamespace

from rvalid import *
from tests.reference import SAMPLE


def test_in_a_notebook_the_bar_is_a_display_that_ends_empty(monkeypatch, capsys):
    shown = []

    def display(content, raw, display_id=None):
        shown.append(content)
        return SimpleNamespace(update=display)

    monkeypatch.setitem(sys.modules, "ipykernel", SimpleNamespace())
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=True)))
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    cv(lm("y ~ u"), SAMPLE, progress=True)
    assert "10/10" in shown[-2]["text/plain"]
    assert shown[-1] == {}
    assert capsys.readouterr() == ("", "")
