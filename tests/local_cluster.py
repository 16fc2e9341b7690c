"""A real Dask cluster of this machine's own processes."""

import logging
import tempfile
from contextlib import contextmanager

import dask
from distributed import Client, LocalCluster


@contextmanager
def two_workers(allowed_failures=3):
    """A client of two single-threaded workers on the loopback address, with no dashboard."""
    quiet = {"dashboard_address": None, "worker_dashboard_address": None, "silence_logs": logging.CRITICAL}
    # The scheduler serves HTTP even so, by default on a fixed port that a second cluster would find taken.
    quiet["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with (
        # Asking a worker that has just died for its results otherwise takes 30 seconds to fail.
        dask.config.set({"distributed.comm.timeouts.connect": "8s"}),
        dask.config.set({"distributed.scheduler.allowed-failures": allowed_failures}),
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", local_directory=folder, **quiet) as cluster,
        Client(cluster) as client,
    ):
        yield client
