"""Refits, run here or through joblib: on other cores, or on a Dask cluster."""

from collections.abc import Generator
from concurrent.futures import CancelledError

from rvalid.arrays import Ints
from rvalid.resampling.refits import Job, Refit, refit
from rvalid.threads import captured_warnings, one_blas_thread

_ATTEMPTS = 4


def _work(job: Job, fold: int) -> Refit:
    with one_blas_thread():
        return refit(job, fold)


def refit_all(job: Job, folds: Ints, n_jobs: int | None) -> Generator[Refit, None, None]:
    """Refit the folds and yield them in order. Closing the generator, as Ctrl-C does, stops the workers."""
    from joblib import Parallel, delayed, parallel_config

    if job.want == "out_of_bag":  # There is one fit, whose trees can use the workers.
        with parallel_config(n_jobs=n_jobs or 1):
            forest = refit(job, 0)
        yield forest
        return
    done = 0
    for attempt in range(_ATTEMPTS):
        tasks = (delayed(_work)(job, int(fold)) for fold in folds[done:])
        with one_blas_thread():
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
                with captured_warnings():  # joblib warns of the tasks that it abandons.
                    results.close()
