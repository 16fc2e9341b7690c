import itertools
import os
import threading
import warnings

import joblib
import pytest

import tsdensity as tsd
from tsdensity._util.errors import WorkerDiedError
from tsdensity._util.held_warnings import held_warnings, summed_warnings
from tsdensity._util.parallel import parallel_map


@pytest.mark.parametrize("n_jobs", [None, 1, 2])
def test_results_and_warnings_arrive_in_order(n_jobs):
    def work(number):
        warnings.warn(f"at {number}", tsd.SparseStateWarning, stacklevel=1)
        return number**2, os.getpid()

    with pytest.warns(tsd.SparseStateWarning) as caught:
        squares, processes = zip(*parallel_map(work, range(9), n_jobs), strict=True)
    assert squares == tuple(number**2 for number in range(9))
    assert [str(warning.message) for warning in caught] == [f"at {number}" for number in range(9)]
    assert (os.getpid() in processes) == (n_jobs != 2)


@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
def test_an_item_that_kills_its_worker_fails_alone(backend):
    caller = os.getpid()

    def work(number):
        if number == 3 and os.getpid() != caller:
            os._exit(1)
        return number

    with joblib.parallel_config(backend, n_jobs=2):
        assert list(parallel_map(work, range(40), if_fatal=lambda reason: None)) == [0, 1, 2, None, *range(4, 40)]
        if backend == "loky":
            with pytest.raises(WorkerDiedError, match="lack of memory"):
                list(parallel_map(work, range(4)))


def test_items_are_taken_lazily():
    assert list(itertools.islice(parallel_map(abs, itertools.count(-2)), 3)) == [2, 1, 0]


def test_an_error_reaches_the_caller_and_leaves_the_warning_filters_alone():
    before = list(warnings.filters), warnings.showwarning
    with pytest.raises(ValueError, match="invalid literal"), summed_warnings("a test"):
        list(parallel_map(int, ["1", "x"]))
    assert (warnings.filters, warnings.showwarning) == before


def test_threads_hold_only_their_own_warnings():
    together = threading.Barrier(3, timeout=30)

    def work(number):
        with held_warnings() as held:
            together.wait()
            warnings.warn(str(number), stacklevel=1)
            together.wait()
        return held

    with joblib.parallel_config(backend="threading", n_jobs=3):
        assert list(parallel_map(work, range(3))) == [[(str(number), UserWarning)] for number in range(3)]


@pytest.mark.parametrize("progress", [True, False, None])
def test_the_bar_goes_to_standard_error_if_asked_for(progress, capsys):
    list(parallel_map(abs, [1, 2], progress=progress, label="Counting"))
    output = capsys.readouterr()
    assert (output.out, "Counting" in output.err) == ("", bool(progress))


@pytest.mark.parametrize("n_jobs", [0, 1.5, True, "2", 10**6])
def test_a_bad_number_of_workers_is_explained(n_jobs):
    with pytest.raises(tsd.InputError, match="n_jobs"):
        list(parallel_map(abs, [1], n_jobs))
