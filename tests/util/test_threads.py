import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal

import tsdensity as tsd
from tests.support import autoregression, garch
from tsdensity._util import threads
from tsdensity._util.parallel import parallel_map


@pytest.fixture
def four_cores(monkeypatch):
    monkeypatch.setattr(threads, "_cores", lambda: 4)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


def count_with_no_limit(_):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(threads, "_cores", lambda: 4)
        patch.delenv("OMP_NUM_THREADS", raising=False)
        return threads.thread_count()


def test_parts_run_at_once_and_come_back_in_order(four_cores):
    meeting = threading.Barrier(4, timeout=60)
    assert threads.in_threads(lambda part: (meeting.wait(), part)[1], "abcd") == list("abcd")


@pytest.mark.parametrize(("limit", "count"), [("1", 1), ("3", 3), ("64", 4), ("", 4), ("0", 1)])
def test_the_usual_variable_limits_the_threads(four_cores, monkeypatch, limit, count):
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    assert threads.thread_count() == count


def test_a_worker_starts_no_threads(four_cores):
    assert list(parallel_map(count_with_no_limit, range(2), n_jobs=2)) == [1, 1]
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(threads.thread_count).result() == 1


def test_results_do_not_depend_on_the_number_of_threads(four_cores, monkeypatch):
    pools = []
    kept = threads._pool
    monkeypatch.setattr(threads, "_pool", lambda count, process: pools.append(count) or kept(count, process))

    def results(limit):
        monkeypatch.setenv("OMP_NUM_THREADS", limit)
        selection = tsd.TransitionDensity(2, bandwidth="cv_ls").fit(autoregression(3000)).selection
        return [selection.criterion, *selection.bandwidth.b, *tsd.forecast(garch(2000)[0], 3).quantile(0.01)]

    alone = results("1")
    assert not pools
    assert_array_equal(results("3"), alone)
    assert max(pools) == 3


def test_linear_algebra_gets_its_threads_back_when_callers_overlap():
    program = """
from concurrent.futures import ThreadPoolExecutor
from tsdensity._util.threads import _libraries, one_blas_thread

def counts():
    return [pool["num_threads"] for pool in _libraries().info()]

before, first, second = counts(), one_blas_thread(), one_blas_thread()
with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
    one.submit(first.__enter__).result()
    other.submit(second.__enter__).result()
    assert set(counts()) <= {1}
    one.submit(first.__exit__, None, None, None).result()
    other.submit(second.__exit__, None, None, None).result()
    assert counts() == before
"""
    subprocess.run([sys.executable, "-c", program], env=os.environ | {"OPENBLAS_NUM_THREADS": "2"}, check=True)
