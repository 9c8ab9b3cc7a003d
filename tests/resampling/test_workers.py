"""Parallel refits, on local processes and on a Dask cluster of this machine's own."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace

import joblib
import numpy as np
import psutil
import pytest
import sklearn
from distributed import Client, LocalCluster
from sklearn.linear_model import LinearRegression
from threadpoolctl import threadpool_info

from rvalid import *
from tests.contract.toy import Nearest
from tests.reference import AUTO, STORM, STORMS


@contextmanager
def local_cluster(workers, threads, processes=True):
    # With the dashboard off, the scheduler still opens an HTTP port, which must be on the loopback too.
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(
            n_workers=workers, threads_per_worker=threads, processes=processes, protocol="tcp", **options
        ) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        sent, scatter = [], client.scatter
        client.scatter = lambda data, **options: sent.append(type(data).__name__) or scatter(data, **options)
        yield sent


@pytest.mark.parametrize("model", [STORM, random_forest("hurricane ~ temp + enso", ntree=5)], ids=["glm", "forest"])
def test_results_are_the_same_for_any_number_of_workers(model):
    one, two = (cv(model, STORMS, k=4, seed=1, method="refit", n_jobs=n_jobs) for n_jobs in (1, 2))
    assert predictions(one).equals(predictions(two))


@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
def test_workers_have_scikit_learns_configuration(backend):
    class TellsConfiguration(LinearRegression):
        def predict(self, x):
            return np.full(len(x), sklearn.get_config()["working_memory"])

    with sklearn.config_context(working_memory=77), joblib.parallel_config(backend=backend):
        result = cv(learner("mpg ~ weight", TellsConfiguration()), AUTO, k=2, n_jobs=2)
    assert set(predictions(result).predicted) == {77}


# These two come after the others on local processes, since each makes joblib start new ones.
def test_the_first_failing_fold_raises_as_it_does_serially():
    class Fails(Nearest):
        def train(self, sample):
            raise RvalidError(f"It cannot train with the seed {sample.seed}.")

    messages = []
    for n_jobs in (1, 2):
        with pytest.raises(RvalidError, match=r"In fold 1: .*cannot train") as error:
            cv(Fails(formula="mpg ~ weight"), AUTO, seed=1, n_jobs=n_jobs)
        messages.append(str(error.value))
    assert messages[0] == messages[1]


def test_workers_use_one_blas_thread():
    class CountsThreads(Nearest):
        def train(self, sample):
            threads = max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")
            return replace(super().train(sample), y=np.full(sample.table.n, threads))

    before = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
    with joblib.parallel_config(backend="loky", inner_max_num_threads=2):
        result = cv(CountsThreads(formula="mpg ~ weight"), AUTO, k=2, n_jobs=2)
    assert set(predictions(result).predicted) == {1}
    assert before.items() <= {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}.items()


def test_a_cluster_gets_the_data_once():
    with local_cluster(2, 1, processes=False) as sent:
        result = cv(STORM, STORMS, k=12, seed=1, method="refit")
    assert sent == ["Job"]
    assert predictions(result).equals(predictions(cv(STORM, STORMS, k=12, seed=1, method="refit")))


@pytest.mark.parametrize(("workers", "threads"), [(2, 1), (1, 2)], ids=["another has the data", "the data is lost too"])
def test_a_worker_lost_in_mid_run_changes_nothing(tmp_path, workers, threads):
    class DiesOnce(Nearest):
        def train(self, sample):
            if os.getpid() != parent:
                with (tmp_path / "fits").open("a") as log:
                    log.write(".")
                if (tmp_path / "fits").stat().st_size > 5 and not (tmp_path / "died").exists():
                    (tmp_path / "died").touch()
                    os._exit(1)
            return super().train(sample)

    parent, model = os.getpid(), DiesOnce(formula="mpg ~ weight")
    with local_cluster(workers, threads) as sent:
        result = cv(model, AUTO, k=30, seed=1)
    assert (tmp_path / "died").exists()
    assert workers > 1 or sent == ["Job", "Job"]
    assert predictions(result).equals(predictions(cv(model, AUTO, k=30, seed=1)))


INTERRUPTED = """
import os, pathlib, sys
from rvalid import *
from tests.contract.toy import Nearest

folder = pathlib.Path(sys.argv[1])
class Endless(Nearest):
    def train(self, sample):
        (folder / str(os.getpid())).touch()
        for _ in range(10**10):
            pass
try:
    cv(Endless(formula="mpg ~ weight"), dataset("auto"), n_jobs=2)
except KeyboardInterrupt:
    print("stopped", flush=True)
    sys.stdin.read()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="SIGINT cannot be sent to one process")
def test_an_interrupt_leaves_no_busy_workers(tmp_path, pytestconfig):
    def default_interrupt():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "preexec_fn": default_interrupt}
    with subprocess.Popen([sys.executable, "-c", INTERRUPTED, tmp_path], cwd=pytestconfig.rootpath, **pipes) as child:
        while len(list(tmp_path.iterdir())) < 2 and child.poll() is None:
            time.sleep(0.05)
        child.send_signal(signal.SIGINT)
        assert child.stdout.readline() == "stopped\n"
        assert not any(psutil.pid_exists(int(path.name)) for path in tmp_path.iterdir())
