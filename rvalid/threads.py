"""What a run borrows from the whole process: the warning filters, and the number of BLAS threads.

Saving and restoring these around each call goes wrong when calls overlap in threads, since the last to leave puts
back what an earlier one had set. So the first to enter saves, and the last to leave restores.
"""

import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import lru_cache
from typing import Any

_local = threading.local()


class _Shared:
    """A context that is entered once, however many threads are inside it."""

    def __init__(self, make: Callable[[], AbstractContextManager[Any]]) -> None:
        self._make = make
        self._lock = threading.Lock()
        self._inside = 0
        self._stack = ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if self._inside == 0:
                self._stack.enter_context(self._make())
            self._inside += 1
        try:
            yield
        finally:
            with self._lock:
                self._inside -= 1
                if self._inside == 0:
                    self._stack.close()


def _capture() -> list[Warning] | None:
    return getattr(_local, "caught", None)


class _WhileCapturing(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return category is cls or _capture() is not None


class _CapturedWarning(Warning, metaclass=_WhileCapturing):
    """As a filter's category, it matches every warning in a thread that is capturing, and none in any other."""


@contextmanager
def _routed_by_thread() -> Iterator[None]:
    with warnings.catch_warnings():
        usual = warnings.showwarning

        def show(message: Any, *where: Any) -> None:
            caught = _capture()
            if caught is None:
                usual(message, *where)
            else:
                caught.append(message)

        warnings.showwarning = show  # type: ignore[assignment]
        yield


keeping_filters = _Shared(_routed_by_thread)
"""Leave the warning filters as they were, whatever the libraries inside do to them. Also a decorator."""


@contextmanager
def captured_warnings() -> Iterator[list[Warning]]:
    """Collect this thread's warnings, and neither show nor raise them."""
    outer = _capture()
    with keeping_filters():
        warnings.simplefilter("always", _CapturedWarning)
        caught: list[Warning] = []
        _local.caught = caught
        try:
            yield caught
        finally:
            _local.caught = outer


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> Any:
    """Finding the loaded libraries is slow, so it is done again only after an import."""
    import scipy.linalg  # noqa: F401  It brings a BLAS of its own, which must be loaded to be limited.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


one_blas_thread = _Shared(lambda: _thread_pools(len(sys.modules)).limit(limits=1, user_api="blas"))
"""One thread avoids oversubscription, and makes rounding the same for any number of workers."""
