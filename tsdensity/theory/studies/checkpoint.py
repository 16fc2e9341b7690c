"""A study's finished replications on disk: a NumPy archive of numbers and JSON, with nothing in it to execute."""

import json
import os
import re
import time
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import InputError
from tsdensity._util.files import whole_file
from tsdensity._util.parallel import parallel_map
from tsdensity.models.transition.model import TransitionDensity
from tsdensity.theory.studies.plan import Plan, Results, as_bandwidth
from tsdensity.theory.studies.replication import Batch, limits, replicate

_KIND, _VERSION = "tsdensity monte carlo", 1
_METHOD = 2
"""Rises when the same call gives other results. Under 1, intervals took their bandwidths from the fit."""
_PAUSE = 2.0
"""The least time between writes, in seconds."""
_REMEDY = "Give another path, or delete the file to start again."


def describe(thing: object) -> str:
    """A `repr` without memory addresses, which differ from run to run."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(thing))


def _without_unset(identity: dict[str, Any]) -> dict[str, Any]:
    """A class may gain an argument whose default is None without becoming another."""
    return identity | {name: re.sub(r", \w+=None", "", str(identity.get(name))) for name in ("process", "model")}


def _identity(plans: Sequence[Plan]) -> dict[str, Any]:
    plan, models = plans[0], {each.name: each.model for each in plans}
    return {
        "process": describe(plan.process),
        "model": describe(plan.model if len(plans) == 1 else models),
        "target": plan.target,
        "horizon": plan.horizon,
        "points": np.column_stack([plan.y, plan.z]).tolist(),
        "interval": plan.request.interval,
        "intervals": plan.intervals,
        "coverage": float(plan.request.coverage),
        "integrated": plan.integrated,
        "rng": plan.seed,
    }


def _key(n: int, place: int) -> str:
    return f"{n}.{place}" if place else str(n)


@dataclass(eq=False)
class Checkpoint:
    """The first replications at each n, with `Results` for each model. With no path it holds them in memory only.

    Attributes:
        method: The `_METHOD` that made the stored results.
        first_method: That under which the study began.
    """

    path: Path | None
    identity: dict[str, Any] = field(default_factory=dict)
    stored: dict[int, list[Results]] = field(default_factory=dict)
    method: int = _METHOD
    first_method: int = _METHOD
    _due: float = 0.0

    @classmethod
    def read(cls, path: str | os.PathLike[str] | None) -> "Checkpoint":
        if path is not None and not isinstance(path, str | os.PathLike):
            raise InputError(f"checkpoint must be the path of a file, not {path!r}.")
        file = None if path is None else Path(path).expanduser()
        if file is None or not file.exists() or (file.is_file() and not file.stat().st_size):
            return cls(file)
        try:
            with file.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
                header = json.loads(archive["header"].tobytes())
                if header["kind"] != _KIND:
                    raise ValueError
                if header["version"] == _VERSION:
                    stored: dict[int, list[Results]] = {}
                    for key, failures in header["failures"].items():
                        reasons = {int(number): str(why) for number, why in failures.items()}
                        stored.setdefault(int(key.split(".")[0]), []).append(
                            Results(archive[key].astype(float), reasons)
                        )
                    identity = {
                        "target": "density",
                        "horizon": 1,
                        **header["study"],
                        "rng": int(header["study"]["rng"]),
                    }
                    return cls(file, identity, stored, int(header.get("method", 1)), int(header.get("first_method", 1)))
        except (OSError, ValueError, KeyError, TypeError, AttributeError, EOFError, zipfile.BadZipFile):
            raise InputError(f"{file} cannot be read as a study's checkpoint. {_REMEDY}") from None
        raise InputError(f"{file} has the format version {header['version']}, not {_VERSION}. {_REMEDY}")

    def as_begun(self, model: Any) -> Any:
        """The model that a call meant when this study began. Under method 1 the default bandwidth was "plugin"."""
        if self.first_method > 1 or not isinstance(model, TransitionDensity) or model.bandwidth != "auto":
            return model
        return replace(model, bandwidth="plugin")

    def claim(self, plans: Sequence[Plan]) -> None:
        """Refuse results that belong to another study."""
        if self.path is None:
            return
        identity = _identity(plans)
        old, new = _without_unset(identity | self.identity), _without_unset(identity)
        if differing := [name for name in new if old[name] != new[name]]:
            raise InputError(f"{self.path} belongs to another study: it differs in {', '.join(differing)}. {_REMEDY}")
        if not all(self._reproduces(plans, n, results) for n, results in self.stored.items()):
            raise InputError(
                f"{self.path} belongs to another study: the process or the model no longer gives its results. {_REMEDY}"
            )
        self.identity = identity

    def _reproduces(self, plans: Sequence[Plan], n: int, stored: list[Results]) -> bool:
        """A name can stay while the code or the parameters behind it change, so one stored replication is run again."""
        if [results.rows.shape[1:] for results in stored] != [(plan.width,) for plan in plans] or not self.count(n):
            return False
        for plan, results in zip(plans, stored, strict=True):
            number = next((number for number in range(len(results.rows)) if number not in results.failures), 0)
            old, rerun = plan.columns(results.rows[number]), replace(plan, intervals=0)
            if self.first_method < _METHOD and plan.kernel_model and np.isfinite(old.bandwidth).all():
                # A search may since have been refined, so its choice is taken as it was.
                chosen = as_bandwidth(old.bandwidth)
                rerun = replace(rerun, model=replace(plan.kernel_model, bandwidth=chosen, shear=None))
            new = plan.columns(replicate([rerun], Batch(n, range(number, number + 1)))[0].rows[0])
            pairs = (new.estimate, old.estimate), (new.bandwidth, old.bandwidth)
            if not all(np.allclose(*pair, rtol=1e-6, atol=0, equal_nan=True) for pair in pairs):
                return False
        return True

    def renew(self, plan: Plan, n_jobs: int | None, progress: bool | None) -> None:
        """Measure the intervals of an earlier method again, so that no coverage mixes two. All else is kept."""
        if self.method < _METHOD and plan.kernel_model and plan.request.interval != "plain":
            for n, (results,) in self.stored.items():
                out = plan.columns(results.rows)
                out.lower[:] = out.upper[:] = np.nan
                numbers = [k for k in range(self.count(n)) if plan.has_intervals(k) and k not in results.failures]
                found = parallel_map(partial(_limits_of, plan, n), numbers, n_jobs, progress, "Renewing intervals")
                for both, number in zip(found, numbers, strict=True):
                    out.lower[number], out.upper[number] = both
        self.method = _METHOD

    def write(self, finished: dict[int, list[Results]]) -> None:
        """Replace the file, whole or not at all. What it held for other n, or for more replications, is kept."""
        if self.path is None:
            return
        start = time.monotonic()
        self.stored |= {n: new for n, new in finished.items() if len(new[0].rows) > self.count(n)}
        parts = {_key(n, place): results for n, each in self.stored.items() for place, results in enumerate(each)}
        header = {"kind": _KIND, "version": _VERSION, "method": self.method, "first_method": self.first_method}
        header |= {"study": self.identity, "failures": {key: results.failures for key, results in parts.items()}}
        arrays: dict[str, Any] = {key: results.rows for key, results in parts.items()}
        with whole_file(self.path) as draft, draft.open("wb") as stream:
            np.savez(stream, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
        self._due = time.monotonic() + max(_PAUSE, 20 * (time.monotonic() - start))

    def count(self, n: int) -> int:
        return len(self.stored[n][0].rows) if n in self.stored else 0

    @property
    def is_due(self) -> bool:
        return self.path is not None and time.monotonic() >= self._due


def _limits_of(plan: Plan, n: int, number: int) -> Floats:
    return limits(plan, plan.series(n, number), n, number)
