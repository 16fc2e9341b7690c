"""`monte_carlo`: run a study."""

import os
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tsdensity._util.arrays import Floats, Ints, Seed, chunks
from tsdensity._util.checks import MAX_HORIZON, MAX_REPLICATIONS, MAX_ROWS, check_cells, check_count, look_up
from tsdensity._util.errors import InputError, TsdensityWarning, UndefinedEstimateWarning, warn
from tsdensity._util.held_warnings import summed_warnings
from tsdensity._util.parallel import check_jobs, parallel_map
from tsdensity._util.threads import one_blas_thread
from tsdensity.kde.inference.uncertainty import Request, as_seed
from tsdensity.models.base import Model
from tsdensity.models.transition.model import TransitionDensity
from tsdensity.theory.processes.base import Process
from tsdensity.theory.processes.recursion import Recursion
from tsdensity.theory.simulated_truth import truth_of
from tsdensity.theory.studies.checkpoint import Checkpoint
from tsdensity.theory.studies.fast import is_plain
from tsdensity.theory.studies.plan import Estimator, Plan, Results
from tsdensity.theory.studies.replication import Batch, replicate
from tsdensity.theory.studies.states import as_points, completed, default_points, lags_of, typical_states
from tsdensity.theory.studies.study import Study
from tsdensity.theory.targets import TARGETS
from tsdensity.theory.truth import Section, Truth

_TOO_FEW_LAGS = (
    "The checkpoint's study scores the model against a truth with fewer lags than the model uses, and so overstates "
    "its errors. It resumes as it began. Give another path to start a study with enough lags."
)


def monte_carlo(
    process: Process,
    model: Estimator | Mapping[str, Estimator] | None = None,
    n: int | Sequence[int] = 500,
    points: Sequence[Any] | None = None,
    replications: int = 1000,
    rng: Seed = 0,
    n_jobs: int | None = None,
    *,
    target: str = "density",
    horizon: int = 1,
    coverage: float = 0.95,
    interval: str = "corrected",
    intervals: int | None = None,
    integrated: bool | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
) -> Study:
    """Fit models to many simulated series, and compare their estimates with the truth and with the theory.

    Args:
        process: One of `tsd.processes`, or any object with `simulate(n, rng)`. Unless it gives its
            densities, the truth is simulated.
        model: Any model; a function `estimator(x, y, z)` that returns the estimate at each pair of y and z from the
            series x; or a dict of those by name, which all see the same series. The default is
            `TransitionDensity(bandwidth="plugin")`. Theory and intervals exist for kernel models only.
        n: The number of transitions, or several.
        points: Pairs (y, z), in which z is a list if there are several lags. For quantiles and the shortfall y is
            the level. For the mean it is unused, and plain numbers are states. By default five near the centre.
        replications: How many series for each n.
        rng: The seed. A replication's series depends only on this, on n and on its own number.
        n_jobs: How many workers; -1 is all cores. `joblib.parallel_config` chooses the backend.
        target: What is estimated: "density", "cdf", "quantile", "shortfall" (the expected one) or "mean".
        horizon: How many steps after the state. Above 1 there is no theory.
        coverage: The intervals' level, as a fraction.
        interval: As in `fit.inference`.
        intervals: How many of the first replications get those intervals, which take most of the time. None is all.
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
    look_up("target", target, TARGETS)
    sizes, request = check_sizes(n), Request(coverage, interval)
    if interval == "plain" and target != "density":
        raise InputError("The plain interval is Theorem 3's, for the density only. Use interval='corrected'.")
    check_count("replications", replications, MAX_REPLICATIONS, least=2)
    if intervals is not None:
        intervals = check_count("intervals", intervals, MAX_REPLICATIONS, least=0)
    check_count("horizon", horizon, MAX_HORIZON)
    check_jobs(n_jobs)
    store = Checkpoint.read(checkpoint)
    seed = store.identity["rng"] if rng is None and store.identity else as_seed(rng)
    table = None if points is None else as_points(points, target)
    models = {name: store.as_begun(each) for name, each in _named(model, process, table).items()}
    truth, table = _truth_and_points(process, models.values(), table, target, horizon, store)
    lags = tuple(lag - horizon + 1 for lag in truth.lags)
    every = None if integrated is None else bool(integrated)
    layout = _layout(truth, table, target, integrates=every is not False, averages=isinstance(model, Mapping))
    plans = [
        Plan(process, name, each, target, lags, *layout, request, seed, every, intervals, horizon)
        for name, each in models.items()
    ]
    check_cells("The table of results", replications * len(sizes) * len(plans), plans[0].width)
    with summed_warnings("the study"), one_blas_thread():
        # The study counts undefined estimates and intervals itself.
        warnings.simplefilter("ignore", UndefinedEstimateWarning)
        store.claim(plans)
        store.renew(plans[0], n_jobs, progress)
        results = _run(plans, sizes, replications, store, n_jobs, progress)
    first, *rivals = (Study(plan, truth, {n: results[n][place] for n in sizes}) for place, plan in enumerate(plans))
    study = replace(first, _rivals=tuple(rivals))
    for caution in study.cautions():
        warn(caution, TsdensityWarning)
    return study


def check_sizes(n: Any) -> list[int]:
    """The distinct sample sizes, ascending."""
    sizes = sorted({check_count("n", size, MAX_ROWS, least=2) for size in (n if np.iterable(n) else [n])})
    if not sizes:
        raise InputError("n is empty. Give a number of transitions, or a list of them.")
    return sizes


def _named(model: Any, process: Process, points: Floats | None) -> dict[str, Estimator]:
    if model is None:
        lags = 1 if not isinstance(process, Recursion) else process.lags if points is None else points.shape[1] - 1
        model = TransitionDensity(lags, bandwidth="plugin")
    models = model if isinstance(model, Mapping) else {getattr(model, "__name__", type(model).__name__): model}
    named = {str(name): each for name, each in models.items()}
    if not named or len(named) < len(models):
        raise InputError("A dict of models needs at least one, and names that differ as text. Correct it.")
    for each in named.values():
        if isinstance(each, type) or not (isinstance(each, Model) or callable(each)):
            raise InputError(
                "model must be a model such as TransitionDensity(), a function of (x, y, z), or a dict of those by "
                f"name, not {each!r}."
            )
    return named


def _truth_and_points(
    process: Process, models: Collection[Estimator], points: Floats | None, target: str, horizon: int, store: Checkpoint
) -> tuple[Truth, Floats]:
    columns = Truth(process).width
    lags = lags_of(models, process, None if points is None or columns > 1 else points.shape[1] - 1)
    if columns > 1 and (lags != (1,) or (points is not None and points.shape[1] != 1 + columns)):
        raise InputError(f"A vector process is studied with one lag, so each z must hold its {columns} variables.")
    if store.first_method == 1 and not any(isinstance(model, TransitionDensity) for model in models):
        # Such a study began with the lags of its points, whatever the model looks at.
        begun = tuple(range(1, 2 if points is None else points.shape[1]))
        if begun != lags:
            warn(_TOO_FEW_LAGS, TsdensityWarning)
        lags = begun
    elif store.first_method == 1 and points is None and len(lags) > 1:
        # Its default points may be ones that the process hardly visits.
        stored = as_points(store.identity.get("points", ()), target)
        points = stored if stored.shape[1] == len(lags) + 1 else None
    # The value some steps on is the next one, given lags that lie as much further back.
    truth = truth_of(process, tuple(lag + horizon - 1 for lag in lags))
    return truth, default_points(truth, target) if points is None else completed(points, truth)


def _layout(
    truth: Truth, points: Floats, target: str, integrates: bool, averages: bool
) -> tuple[Floats, Floats, Ints, Floats, list[Section], Ints]:
    """The fields of a `Plan` from `y` to `averaged`."""
    y, (states, slots) = points[:, 0], np.unique(points[:, 1:], axis=0, return_inverse=True)
    slots, true, averaged = slots.ravel(), np.empty(len(y)), np.arange(len(states))
    for slot, state in enumerate(states):
        true[slots == slot] = truth.value(target, y[slots == slot], state)
    if not np.isfinite(true).all():
        unknown = points[~np.isfinite(true)][0].tolist()
        raise InputError(f"The process gives no density at {unknown}. Choose a point in its range.")
    if integrates and averages:
        states = np.vstack([states, typical_states(truth)])
        averaged = np.arange(len(averaged), len(states))
    sections = [truth.section(state) for state in states] if integrates else []
    if not all(np.isfinite(section.density).all() and section.density.any() for section in sections):
        raise InputError("transition_pdf must be finite at every y. Correct the process, or set integrated=False.")
    return y, states, slots, true, sections, averaged


def _batches(plans: Sequence[Plan], n: int, numbers: range) -> list[Batch]:
    """Long enough to repay sending them to a worker, and short enough to share out and to lose little on a stop."""
    most = min(100, 500_000 // n) if all(is_plain(plan, n) for plan in plans) else min(20, 50_000 // n)
    return [Batch(n, numbers[part]) for part in chunks(len(numbers), 1, most)]


def _run(
    plans: Sequence[Plan],
    sizes: list[int],
    replications: int,
    store: Checkpoint,
    n_jobs: int | None,
    progress: bool | None,
) -> dict[int, list[Results]]:
    results = {n: [Results(np.empty((replications, plan.width))) for plan in plans] for n in sizes}
    done = dict.fromkeys(sizes, 0)

    def add(n: int, parts: Sequence[Results]) -> None:
        stop = done[n] + len(parts[0].rows)
        for whole, part in zip(results[n], parts, strict=True):
            whole.rows[done[n] : stop] = part.rows
            whole.failures |= part.failures
        done[n] = stop

    def save() -> None:
        store.write({n: [whole.first(done[n]) for whole in results[n]] for n in sizes})

    for n in store.stored.keys() & sizes:
        add(n, [part.first(replications) for part in store.stored[n]])
    batches = [batch for n in sizes for batch in _batches(plans, n, range(done[n], replications))]
    save()  # A path that cannot be written is refused before any work is done.
    try:
        finished = parallel_map(partial(replicate, plans), batches, n_jobs, progress, "Simulating")
        for parts, batch in zip(finished, batches, strict=True):
            add(batch.n, parts)
            if store.is_due:
                save()
    finally:
        save()
    return results
