"""Runs the Python in the manual. `python tests/manual.py [PAGE ...]` writes the outputs and figures afresh.

A `text` block straight after a `python` block is that block's output, and an image there is its figure.
"""

import ast
import contextlib
import hashlib
import io
import os
import re
import sys
import tempfile
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from rvalid import RvalidError, RvalidWarning

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "vignettes").glob("*.md"))]
BLOCK = re.compile(
    r"(?P<skip><!-- not run -->\n)?```python\n(?P<code>.*?)```\n"
    r"(?:\n```text\n.*?```\n)?(?P<image>\n!\[[^\]]*\]\((?P<figure>[^)]+)\)\n)?",
    re.DOTALL,
)


def run_block(code, names):
    """What a console would show: prints, warnings, the last value or an error."""
    *statements, last = ast.parse(code).body
    shown = io.StringIO()
    with contextlib.redirect_stdout(shown), warnings.catch_warnings():
        warnings.simplefilter("always", RvalidWarning)
        warnings.showwarning = lambda message, category, *_: print(f"{category.__name__}: {message}")
        try:
            exec(compile(ast.Module(statements, []), "manual", "exec"), names)
            if not isinstance(last, ast.Expr):
                exec(compile(ast.Module([last], []), "manual", "exec"), names)
            elif not isinstance(value := eval(ast.unparse(last), names), plt.Axes | Path | None):
                print(repr(value))
        except RvalidError as error:
            print(f"RvalidError: {error}")
    return "".join(line.rstrip() + "\n" for line in shown.getvalue().splitlines())


def fingerprint(figure):
    """A digest of the data and labels drawn, which unlike the pixels is the same on every machine."""
    drawn = []
    for ax in figure.axes:
        points = [line.get_xydata() for line in ax.lines] + [each.get_offsets() for each in ax.collections]
        drawn += [(np.round(np.asarray(xy, float), 3) + 0.0).tolist() for xy in points]
        drawn += [ax.get_xlabel(), ax.get_ylabel(), *(text.get_text() for text in ax.texts)]
    return hashlib.sha256(repr(drawn).encode()).hexdigest()


def refreshed(page, on_figure):
    """The page with today's outputs. `on_figure` gets each figure and the path that the page gives for it."""
    names = {}

    def replace(block):
        if block["skip"]:
            return block[0]
        output = run_block(block["code"], names)
        if block["figure"]:
            on_figure(plt.gcf(), page.parent / block["figure"])
        plt.close("all")
        return f"```python\n{block['code']}```\n" + f"\n```text\n{output}```\n" * bool(output) + (block["image"] or "")

    display = pd.option_context("display.width", 120, "display.max_columns", None)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), display:
        return BLOCK.sub(replace, page.read_text(encoding="utf-8"))


def save(figure, path):
    os.makedirs(path.parent, exist_ok=True)
    figure.savefig(path, dpi=100, metadata={"Source": fingerprint(figure)})


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        page.write_text(refreshed(page, save), encoding="utf-8")
