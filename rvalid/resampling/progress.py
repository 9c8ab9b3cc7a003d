"""A progress bar that appears only when the work is long and someone is watching."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_PATIENCE = 2.0


@contextmanager
def progress_bar(total: int, label: str, progress: bool | None) -> Iterator[Callable[[int], Any]]:
    """Yield a function that counts finished folds. True and False force the bar on and off."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not (watched if progress is None else progress):
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(total=total, desc=label, unit="fold", delay=0 if progress else _PATIENCE, leave=bool(progress)) as bar:
        yield bar.update
