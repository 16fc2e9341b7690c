"""`monte_carlo`: run a study."""

import os
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from tsdensity._util.arrays import Seed, chunks
from tsdensity._util.checks import MAX_REPLICATIONS, MAX_ROWS, check_cells, check_count
from tsdensity._util.errors import InputError, TsdensityWarning, UndefinedEstimateWarning, warn
from tsdensity._util.held_warnings import summed_warnings
from tsdensity._util.parallel import check_jobs, parallel_map
from tsdensity.kde.inference.uncertainty import Request, as_seed
from tsdensity.models.base import Model
from tsdensity.models.transition import TransitionDensity
from tsdensity.theory.processes.base import Process
from tsdensity.theory.studies.checkpoint import Checkpoint
from tsdensity.theory.studies.fast import is_plain
from tsdensity.theory.studies.plan import Plan, Results, as_points, default_points, lags_of
from tsdensity.theory.studies.replication import Batch, replicate
from tsdensity.theory.studies.study import Study
from tsdensity.theory.studies.threads import one_thread
from tsdensity.theory.truth import Truth


def monte_carlo(
    process: Process,
    model: Model | None = None,
    n: int | Sequence[int] = 500,
    points: Sequence[Any] | None = None,
    replications: int = 1000,
    rng: Seed = 0,
    n_jobs: int | None = None,
    *,
    coverage: float = 0.95,
    interval: str = "corrected",
    integrated: bool | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
) -> Study:
    """Fit a model to many simulated series, and compare its conditional density with the truth and with the theory.

    Args:
        process: One of `tsd.processes`, or any object with `simulate(n, rng)` and `transition_pdf(y, z)`.
        model: Any model; by default `TransitionDensity()`. Theory and intervals exist for kernel models only.
        n: The number of transitions, or several.
        points: Pairs (y, z), in which z is a list if there are several lags. By default five near the centre.
        replications: How many series for each n.
        rng: The seed. A replication's series depends only on this, on n and on its own number.
        n_jobs: How many workers; -1 is all cores. `joblib.parallel_config` chooses the backend.
        coverage: The intervals' level, as a fraction.
        interval: As in `fit.inference`.
        integrated: Whether to integrate the squared error over y, at each z. None does so in the first 200 replications
            and then in every fifth.
        checkpoint: A file in which finished replications are kept, and from which the same study resumes.
        progress: Whether to draw a bar on standard error. None draws it on a terminal.

    Examples:
        >>> import tsdensity as tsd
        >>> study = monte_carlo(tsd.processes.AR(0.5), n=[200, 800], points=[(0, 0)], replications=50)
        >>> study.table[["n", "truth"]].round(4).to_numpy().tolist()
        [[200.0, 0.3989], [800.0, 0.3989]]
    """
    model = TransitionDensity() if model is None else model
    if not isinstance(model, Model):
        raise InputError(f"model must be a model such as TransitionDensity(), not {model!r}.")
    sizes, request = check_sizes(n), Request(coverage, interval)
    check_count("replications", replications, MAX_REPLICATIONS, least=2)
    check_jobs(n_jobs)
    store = Checkpoint.read(checkpoint)
    seed = store.identity["rng"] if rng is None and store.identity else as_seed(rng)
    table = None if points is None else as_points(points)
    truth = Truth(process, lags_of(model, table))
    plan = _plan(truth, model, default_points(truth) if table is None else table, integrated, request, seed)
    check_cells("The table of results", replications * len(sizes), plan.width)
    with summed_warnings("the study"), one_thread():
        # The study counts undefined estimates and intervals itself.
        warnings.simplefilter("ignore", UndefinedEstimateWarning)
        store.claim(plan)
        study = Study(plan, truth, _run(plan, sizes, replications, store, n_jobs, progress))
    for caution in study.cautions():
        warn(caution, TsdensityWarning)
    return study


def check_sizes(n: Any) -> list[int]:
    """The distinct sample sizes, ascending."""
    sizes = sorted({check_count("n", size, MAX_ROWS, least=2) for size in (n if np.iterable(n) else [n])})
    if not sizes:
        raise InputError("n is empty. Give a number of transitions, or a list of them.")
    return sizes


def _plan(truth: Truth, model: Model, points: np.ndarray, integrated: bool | None, request: Request, seed: int) -> Plan:
    states, slots = np.unique(points[:, 1:], axis=0, return_inverse=True)
    unknown = ~np.isfinite(truth.law.conditional(points[:, 0], points[:, 1:]))
    if unknown.any():
        raise InputError(f"The process gives no density at {points[unknown][0].tolist()}. Choose a point in its range.")
    sections = [truth.section(state) for state in states] if integrated or integrated is None else []
    if not all(np.isfinite(section.density).all() and section.density.any() for section in sections):
        raise InputError("transition_pdf must be finite at every y. Correct the process, or set integrated=False.")
    every = None if integrated is None else bool(integrated)
    return Plan(truth.process, model, truth.lags, points[:, 0], states, slots.ravel(), sections, request, seed, every)


def _batches(plan: Plan, n: int, numbers: range) -> list[Batch]:
    """Long enough to repay sending them to a worker, and short enough to share out and to lose little on a stop."""
    most = min(100, 500_000 // n) if is_plain(plan, n) else min(20, 50_000 // n)
    return [Batch(n, numbers[part]) for part in chunks(len(numbers), 1, most)]


def _run(
    plan: Plan, sizes: list[int], replications: int, store: Checkpoint, n_jobs: int | None, progress: bool | None
) -> dict[int, Results]:
    results = {n: Results(np.empty((replications, plan.width))) for n in sizes}
    done = {n: min(store.count(n), replications) for n in sizes}
    for n in store.stored.keys() & sizes:
        results[n].rows[: done[n]] = store.stored[n].rows[: done[n]]
        results[n].failures = {number: why for number, why in store.stored[n].failures.items() if number < done[n]}

    def save() -> None:
        store.write({n: Results(results[n].rows[: done[n]], results[n].failures) for n in sizes})

    batches = [batch for n in sizes for batch in _batches(plan, n, range(done[n], replications))]
    save()  # A path that cannot be written is refused before any work is done.
    try:
        finished = parallel_map(partial(replicate, plan), batches, n_jobs, progress, "Simulating")
        for part, (n, numbers) in zip(finished, batches, strict=True):
            results[n].rows[numbers.start : numbers.stop] = part.rows
            results[n].failures |= part.failures
            done[n] = numbers.stop
            if store.is_due:
                save()
    finally:
        save()
    return results
