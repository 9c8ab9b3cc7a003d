"""A progress bar that appears only when the work is long and someone is watching."""

import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

_PATIENCE = 2.0


class _NotebookLine:
    """A file for the bar to write to. A notebook keeps whatever goes to stderr, but a display can be emptied."""

    def __init__(self) -> None:
        self._handle: Any = None

    def write(self, text: str) -> None:
        if text.strip():
            self._show({"text/plain": text.strip()})

    def close(self) -> None:
        if self._handle is not None:
            self._show({})

    def _show(self, content: dict[str, str]) -> None:
        from IPython.display import display

        if self._handle is None:
            self._handle = display(content, raw=True, display_id=True)
        else:
            self._handle.update(content, raw=True)


@contextmanager
def progress_bar(total: int, label: str, progress: bool | None, unit: str = "fold") -> Iterator[Callable[[int], Any]]:
    """Yield a function that counts finished folds, or other units. True and False force the bar on and off."""
    in_notebook = "ipykernel" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")
    watched = in_notebook or (sys.stderr is not None and sys.stderr.isatty())
    if not (watched if progress is None else progress):
        yield lambda _: None
        return
    from tqdm import tqdm

    settings = {"total": total, "desc": label, "unit": unit, "delay": 0 if progress else _PATIENCE}
    if in_notebook:
        with closing(_NotebookLine()) as line, tqdm(file=line, ascii=False, ncols=90, **settings) as bar:
            yield bar.update
    else:
        with tqdm(leave=bool(progress), **settings) as bar:
            yield bar.update
