"""Bandwidths for the transition of a vector."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import InputError
from tsdensity._util.threads import one_blas_thread
from tsdensity.distributions.kernels import GAUSSIAN, Kernel
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.neighbourhood import Neighbourhood, log_closeness, normalise
from tsdensity.kde.reference import GaussianReference
from tsdensity.kde.selectors.auto import CLEAR_GAIN, AutoBandwidth, looks_gaussian
from tsdensity.kde.selectors.base import Problem, Selection, Selector
from tsdensity.kde.selectors.cross_validation import CrossValidation
from tsdensity.kde.selectors.cross_validation.search import NO_INFLUENCE, minimise
from tsdensity.kde.selectors.cross_validation.standardised import StandardisedPairs
from tsdensity.kde.selectors.plugin import PlugIn, equal_rule
from tsdensity.kde.transitions import Transitions, subsample
from tsdensity.kde.weights import Method

_MOST_ROWS = 1_000
"""A longer series is cross-validated on a subsample, whose bandwidths are rescaled at the asymptotic rate."""


@dataclass(frozen=True, eq=False)
class _Criterion:
    """The criterion of `CrossValidation` under a Gaussian product kernel in the values `y`, and its gradient."""

    y: Floats
    pairs: Transitions
    importance: Floats
    density_floor: Floats
    method: Method
    validation: CrossValidation

    def __call__(self, bandwidths: Floats) -> tuple[float, Floats]:
        (a, b), z = np.split(bandwidths, [self.y.shape[1]]), self.pairs.z
        logs = log_closeness(GAUSSIAN, z[:, None], z, b)
        logs[np.abs(self.pairs.time[:, None] - self.pairs.time) <= self.validation.gap] = -np.inf
        weights = self.method.weigh(Neighbourhood(z, z, normalise(logs)[0]))
        weights = weights.proper() if self.validation.loss == "ml" else weights
        squares = ((self.y.T[:, :, None] - self.y.T[:, None]) / a[:, None, None]) ** 2
        in_y = np.exp(-squares.sum(axis=0) / 2) / np.prod(np.sqrt(2 * np.pi) * a)
        terms = weights.values * in_y
        density, growth = terms.sum(axis=1), np.vecdot(squares - 1, terms)
        if self.validation.loss == "ml":
            density += self.density_floor
            losses, by_a, by_weights = -np.log(density), -growth / density, in_y / -density[:, None]
        else:
            overlaps = np.exp(-squares.sum(axis=0) / 4) / np.prod(np.sqrt(4 * np.pi) * a)
            smoothed = weights.values @ overlaps
            losses, by_weights = np.vecdot(smoothed, weights.values) - 2 * density, 2 * (smoothed - in_y)
            by_a = np.vecdot(weights.values @ (overlaps * (squares / 2 - 1)), weights.values) - 2 * growth
        by_logs = weights.pullback(by_weights)
        by_b = [np.vecdot(by_logs, (column[:, None] - column) ** 2) for column in (z / b).T]
        means = np.vstack([losses, by_a, by_b]) @ self.importance / len(z)
        return float(means[0]), means[1:]


def _together(problems: Sequence[Problem]) -> Transitions:
    return replace(problems[0].transitions, y=np.column_stack([each.transitions.y for each in problems]))


def _plug_in(problems: Sequence[Problem], independent: bool = False) -> Selection:
    reference, first = GaussianReference.of_pairs(_together(problems)), problems[0]
    reference = reference.independent() if independent else reference
    widths = reference.scales * equal_rule(reference, first.kernel, len(first.transitions), len(problems))
    return Selection(
        Bandwidth(widths[: len(problems)], widths[len(problems) :]), "Gaussian plug-in" + ", ρ = 0" * independent
    )


def _cross_validated(problems: Sequence[Problem], validation: CrossValidation) -> tuple[Selection, float]:
    """The choice, and by how much it lowers the summed loss below the plug-in rule's."""
    first, outputs, pairs = problems[0], len(problems), _together(problems)
    if len(pairs) < validation.fewest:
        raise InputError(f"The series is too short for cross-validation with gap={validation.gap}. Reduce the gap.")
    samples = [StandardisedPairs.of(each, validation.trim, validation.weight) for each in problems]
    scales = np.append([each.scales[0] for each in samples], samples[0].scales[1:])
    floor = np.append([each.floor[0] for each in samples], samples[0].floor[1:])
    part = pairs.take(subsample(len(pairs), _MOST_ROWS))
    y, z = (part.y - np.median(part.y, axis=0)) / scales[:outputs], (part.z - samples[0].centre) / scales[outputs:]
    density_floor = (
        np.full(len(y), 1e-300) if not validation.trim else np.prod(1 / (np.pi * (1 + y * y)), axis=1) / len(y)
    )
    criterion = _Criterion(y, replace(part, z=z), samples[0].importance(z), density_floor, first.method, validation)
    start = np.full(len(scales), equal_rule(GaussianReference.robust(part), GAUSSIAN, len(part), outputs))
    optimum = minimise(criterion, np.maximum(start, floor), floor, len(part), tolerance=0.01, outputs=outputs)
    is_idle = optimum.bandwidths[outputs:] > NO_INFLUENCE
    count = len(scales) - is_idle.sum()
    conversion = (first.kernel.roughness / GAUSSIAN.roughness) ** count * len(part) / len(pairs)
    widths = np.maximum(optimum.bandwidths * conversion ** (1 / (count + 4)), floor) * scales
    rule = f"{validation.title}" + f", on a subsample of {len(part):,}" * (len(part) < len(pairs))
    reference = GaussianReference.of_pairs(pairs)
    plain = reference.scales / scales * equal_rule(reference, GAUSSIAN, len(part), outputs)
    volume = scales[:outputs].prod()
    value = optimum.value / volume
    if validation.loss == "ml":
        value = len(pairs) * (optimum.value + criterion.importance.mean() * np.log(volume))
    chosen = Selection(
        Bandwidth(widths[:outputs], widths[outputs:]),
        rule,
        float(value),
        optimum.converged,
        smoothed_away=tuple(np.flatnonzero(is_idle).tolist()),
    )
    return chosen, len(pairs) * (criterion(plain)[0] - optimum.value)


def select_for_vector(
    selector: Selector, columns: Sequence[Transitions], kernel: Kernel, method: Method, slopes: Floats | None
) -> Selection:
    """One a for each column and one b for each state variable. `slopes` has each column's shear as a row."""
    problems = [
        Problem.of(each, kernel, method, None if slopes is None else slopes[k]) for k, each in enumerate(columns)
    ]
    with one_blas_thread():
        if isinstance(selector, PlugIn) and selector.case == "equal" and not selector.printed:
            return _plug_in(problems, selector.independent)
        if isinstance(selector, CrossValidation) and selector.loss != "cdf":
            return _cross_validated(problems, selector)[0]
        if not isinstance(selector, AutoBandwidth):
            raise InputError("For a vector, bandwidth must be 'auto', 'plugin', 'cv_ml', 'cv_ls' or a Bandwidth.")
        chosen = rule = _plug_in(problems)
        if len(columns[0]) >= selector.validation.fewest and not all(map(looks_gaussian, columns)):
            validated, gain = _cross_validated(problems, selector.validation)
            # Each further bandwidth gains about 1 by chance.
            chosen = validated if gain > CLEAR_GAIN + len(columns) + columns[0].z.shape[1] - 2 else rule
        return replace(chosen, plugin=rule.bandwidth)
