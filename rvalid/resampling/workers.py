"""Refits, run here or through joblib: on other cores, or on a Dask cluster."""

from collections.abc import Generator
from concurrent.futures import CancelledError
from contextlib import ExitStack
from typing import Any

from rvalid.arrays import Ints
from rvalid.resampling.refits import Job, Refit, refit
from rvalid.threads import captured_warnings, one_blas_thread

_ATTEMPTS = 4
"""How often the folds are sent to a cluster that keeps losing workers."""


def _scikit_learn_config(job: Job) -> dict[str, Any] | None:
    """It belongs to the calling thread, so a worker must be given it. Other models import nothing."""
    if "scikit-learn" not in job.model.traits.libraries:
        return None
    from sklearn import get_config

    return dict(get_config())


def _work(job: Job, fold: int, config: dict[str, Any] | None) -> Refit:
    with ExitStack() as stack:
        if config is not None:
            from sklearn import config_context

            stack.enter_context(config_context(**config))
        stack.enter_context(one_blas_thread())
        return refit(job, fold)


def refit_all(job: Job, folds: Ints, n_jobs: int | None) -> Generator[Refit, None, None]:
    """Refit the folds and yield them in order. Closing the generator, as Ctrl-C does, stops the workers."""
    from joblib import Parallel, delayed, parallel_config
    from joblib.parallel import get_active_backend

    if job.want == "out_of_bag":  # There is one fit, whose trees can use the workers.
        with parallel_config(n_jobs=n_jobs or 1):
            forest = refit(job, 0)
        yield forest
        return
    # The multiprocessing backend can neither yield results as they come nor send a lambda. loky's processes can.
    backend = None if get_active_backend()[0].supports_return_generator else "loky"
    config, done = _scikit_learn_config(job), 0
    for attempt in range(_ATTEMPTS):
        tasks = (delayed(_work)(job, int(fold), config) for fold in folds[done:])
        with one_blas_thread():
            results = Parallel(n_jobs=n_jobs, backend=backend, return_as="generator")(tasks)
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
                with captured_warnings():  # joblib warns of the tasks that it abandons.
                    results.close()
