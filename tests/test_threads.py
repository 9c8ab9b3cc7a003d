"""A run leaves the process as it found it, and owes nothing to the caller's arrays afterwards."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from rvalid import *
from tests.reference import SAMPLE

MODEL = glm("sick ~ u", binomial)


def test_runs_in_threads_leave_warnings_and_blas_alone():
    def run(seed):
        return cv(MODEL, SAMPLE, k=3, seed=seed % 2, method="refit").brier.tolist()

    alone = [run(0), run(1)]
    with threadpool_limits(2), ThreadPoolExecutor(4) as pool:
        filters, shown = list(warnings.filters), warnings.showwarning
        threads = [library["num_threads"] for library in threadpool_info()]
        assert list(pool.map(run, range(12))) == alone * 6
        assert (list(warnings.filters), warnings.showwarning) == (filters, shown)
        assert [library["num_threads"] for library in threadpool_info()] == threads


def scored_elsewhere(model, data, **more):
    return external(model.fit(SAMPLE.assign(u=SAMPLE.u + 0.005)), data, **more)


@pytest.mark.parametrize("scheme", [cv, scored_elsewhere])
def test_changing_the_callers_arrays_changes_no_result(scheme):
    values = SAMPLE[["sick", "u", "v"]].to_numpy(float, copy=True)
    labels, groups, weights = np.arange(70), np.arange(70) % 10, np.arange(1.0, 71)
    data = pd.DataFrame(values, pd.Index(labels, copy=False), ["sick", "u", "v"], copy=False)
    result = scheme(MODEL, data, groups=groups, sampling_weights=weights)
    fit = MODEL.fit(data)
    before = predictions(result), augment(fit)
    for array in (values, labels, groups, weights):
        array[:] = array[::-1].copy()
    pd.testing.assert_frame_equal(predictions(result), before[0])
    pd.testing.assert_frame_equal(augment(fit), before[1])
