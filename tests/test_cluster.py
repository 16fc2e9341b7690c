"""Panels, backtests and Monte Carlo studies on a real Dask cluster of this machine's own processes."""

import os
import platform
import time

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import get_worker
from threadpoolctl import threadpool_info

import tsdensity as tsd
from tests.local_cluster import two_workers
from tests.support import autoregression
from tsdensity._util.parallel import parallel_map

pytestmark = pytest.mark.filterwarnings("ignore::tsdensity.SparseStateWarning")
FRAME = pd.DataFrame({f"s{seed}": autoregression(400, seed=seed) for seed in range(8)})


@pytest.fixture(scope="module")
def client():
    with two_workers(allowed_failures=1) as client:
        yield client


@pytest.fixture
def expendable_client():
    """Dask does not always replace a worker that is killed as it starts, so a test that kills has its own cluster."""
    with two_workers(allowed_failures=1) as client:
        yield client


def watched(folder, fatal_fit=None):
    """A kernel model that records each fit that a worker makes, and kills the worker that makes the given one."""
    caller = os.getpid()

    class Watched(tsd.TransitionDensity):
        def _fit(self, history):
            if os.getpid() != caller and get_worker():
                for number in range(10_000):
                    try:
                        with open(folder / str(number), "x") as record:
                            record.write(str(os.getpid()))
                        break
                    except FileExistsError:
                        continue
                if number == fatal_fit:
                    os._exit(1)
            return tsd.TransitionDensity()._fit(history)

    return Watched()


def forecasts(model):
    return tsd.forecast_panel(FRAME, 2, model).to_frame()


def panel_scores(model):
    return tsd.backtest_panel(FRAME, model=model, start=380).scores()


def losses(model):
    return tsd.backtest(model, FRAME["s0"], start=300, refit=10).losses()


def study(model):
    return tsd.monte_carlo(tsd.processes.AR(0.5), model, 200, [(0, 0)], replications=100, integrated=False).table


JOBS = [forecasts, panel_scores, losses, study]


@pytest.mark.parametrize("job", JOBS)
def test_results_equal_the_serial_ones(client, tmp_path, job):
    with joblib.parallel_config(backend="dask"):
        result = job(watched(tmp_path))
    pd.testing.assert_frame_equal(result, job(watched(tmp_path)), rtol=1e-12)
    assert len(list(tmp_path.iterdir())) >= 8


def test_the_fast_path_of_a_study_equals_the_serial_one(client):
    with joblib.parallel_config(backend="dask"):
        table = study(tsd.TransitionDensity())
    pd.testing.assert_frame_equal(table, study(tsd.TransitionDensity()), rtol=1e-12)


def test_a_worker_uses_one_blas_thread(client):
    def threads():
        tsd.GaussianAR().fit(FRAME["s0"])
        return {pool["num_threads"] for pool in threadpool_info()}

    assert client.submit(threads).result() <= {1}


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Dask's setting is for glibc")
def test_a_worker_reuses_the_pages_of_large_temporaries(client):
    import resource

    def faults(repeats):
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        for _ in range(repeats):
            np.ones(2**17).sum()
        return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

    pages = 2**20 // resource.getpagesize()
    with joblib.parallel_config(backend="dask"):
        assert max(parallel_map(faults, [200] * 4)) < 20 * pages


def test_an_error_on_a_worker_reaches_the_caller(client):
    with joblib.parallel_config(backend="dask"), pytest.raises(ValueError, match="invalid literal"):
        list(parallel_map(int, ["1", "x"]))


@pytest.mark.parametrize("backend", ["dask", "loky"])
def test_a_series_that_kills_every_worker_fails_alone(expendable_client, backend):
    caller = os.getpid()

    class Deadly:
        def fit(self, x):
            if x.name == "s3" and os.getpid() != caller:
                os._exit(1)
            return tsd.GaussianAR().fit(x)

    with joblib.parallel_config(backend, n_jobs=2), pytest.warns(tsd.FailedSeriesWarning, match="1 of 8 series: 's3'"):
        panel = tsd.forecast_panel(FRAME, model=Deadly())
    assert "worker process died" in panel.errors["s3"]
    pd.testing.assert_frame_equal(
        panel.to_frame(), tsd.forecast_panel(FRAME.drop(columns="s3"), model=Deadly()).to_frame()
    )


@pytest.mark.parametrize("job", JOBS)
def test_a_worker_may_be_killed_midway(expendable_client, tmp_path, job):
    before = set(expendable_client.run(os.getpid).values())
    with joblib.parallel_config(backend="dask"):
        result = job(watched(tmp_path, fatal_fit=4))
    pd.testing.assert_frame_equal(result, job(watched(tmp_path)), rtol=1e-12)
    assert int((tmp_path / "4").read_text()) in before - set(expendable_client.run(os.getpid).values())


def test_a_retry_waits_for_the_only_worker_to_be_replaced(expendable_client):
    caller = os.getpid()

    def work(number):
        if number == 1 and os.getpid() != caller:
            os._exit(1)
        return number

    expendable_client.cluster.scale(1)
    while len(expendable_client.nthreads()) > 1:
        time.sleep(0.05)
    with joblib.parallel_config(backend="dask", wait_for_workers_timeout=0.001):
        assert list(parallel_map(work, range(3), if_fatal=lambda reason: None)) == [0, None, 2]
