"""Refits, run here or through joblib: on other cores, or on a Dask cluster."""

import sys
import warnings
from collections.abc import Generator
from concurrent.futures import CancelledError
from functools import lru_cache
from typing import Any

from rvalid.arrays import Ints
from rvalid.resampling.refits import Job, Refit, refit

_ATTEMPTS = 4


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> Any:
    """Finding the loaded libraries is slow, so it is done again only after an import."""
    import scipy.linalg  # noqa: F401  It brings a BLAS of its own, which must be loaded to be limited.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _one_thread() -> Any:
    """One BLAS thread avoids oversubscription, and makes rounding the same for any number of workers."""
    return _thread_pools(len(sys.modules)).limit(limits=1, user_api="blas")


def _work(job: Job, fold: int) -> Refit:
    with _one_thread():
        return refit(job, fold)


def refit_all(job: Job, folds: Ints, n_jobs: int | None) -> Generator[Refit, None, None]:
    """Refit the folds and yield them in order. Closing the generator, as Ctrl-C does, stops the workers."""
    from joblib import Parallel, delayed

    done = 0
    for attempt in range(_ATTEMPTS):
        tasks = (delayed(_work)(job, int(fold)) for fold in folds[done:])
        with _one_thread():
            results = Parallel(n_jobs=n_jobs, return_as="generator")(tasks)
            try:
                for result in results:
                    done += 1
                    yield result
                return
            except CancelledError:
                # Dask cancels the tasks whose data was on a worker that died. A new call sends the data again.
                if attempt == _ATTEMPTS - 1:
                    raise
            finally:
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", module="joblib")
                    results.close()
