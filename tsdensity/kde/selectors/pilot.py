"""Plug-in rules with kernel estimates of the unknown derivatives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Floats, chunks
from tsdensity._util.checks import check_numbers, look_up
from tsdensity._util.errors import InputError
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.distributions.lattice import occupied
from tsdensity.kde.reference import GaussianReference
from tsdensity.kde.selectors.base import Problem, Selection, Selector
from tsdensity.kde.selectors.plugin import equal_rule, scaled, single_correlation

_EQUATIONS = {"equal": "(3.10)", "roussas": "(3.9)"}
_STATES, _SPARSEST_SHARE = 100, 0.1
_WIDEST, _NARROWEST = 3.0, 0.1
"""Limits, as multiples of the Gaussian rule."""


class _Pilot(NamedTuple):
    """Estimates for standardised variables, with a row for each state and a column for each y."""

    marginal: Floats
    conditional: Floats
    b1: Floats
    b2: Floats
    design: Floats
    """Σⱼ gⱼ fⱼ / f: the part of the bias that balanced weights remove."""


def _estimate(y: Floats, z: Floats, grid: Floats, states: Floats, h: float) -> _Pilot:
    """Gaussian kernel estimates, with one bandwidth h, of f(z), f(y|z) and the bias terms."""
    q = z.shape[1]
    # Along the first axis: the function, its Laplacian in z, and its gradient. The last column integrates y out.
    joint, curvature = np.zeros((q + 2, len(states), len(grid) + 1)), np.zeros((len(states), len(grid)))
    for part in chunks(len(y), len(states) * (q + 2) + len(grid)):
        u, v = (states.T[:, :, None] - z[part].T[:, None]) / h, (grid - y[part, None]) / h
        in_z, in_y = np.exp(GAUSSIAN.logpdf(u).sum(axis=0)), GAUSSIAN.pdf(v) / h
        derivatives = np.concatenate([[in_z, in_z * ((u * u).sum(axis=0) - q) / h**2], -in_z * u / h])
        joint += derivatives @ np.column_stack([in_y, np.ones(len(in_y))])
        curvature += in_z @ (in_y * (v * v - 1) / h**2)
    total = np.maximum(joint[0, :, -1:], 1e-100)
    ratios, marginal = joint[..., :-1] / total, joint[..., -1:] / total
    design = ((ratios[2:] - ratios[0] * marginal[2:]) * marginal[2:]).sum(axis=0)
    b1, b2 = (curvature / total + ratios[1]) / 2, ratios[0] * marginal[1] / 2
    return _Pilot(total / (len(y) * h**q), ratios[0], b1, b2, design)


@dataclass(frozen=True)
class PilotPlugIn(Selector):
    """The bandwidth that minimises the estimated asymptotic error: a⁶ = V / (2n B²) for one lag.

    These are (3.9), (3.10) and their pointwise forms in Chen, Linton and Robinson (2001). With neither `y` nor `z`,
    V and B² are integrated over y and averaged over the past states, less the sparsest tenth. Where the estimated bias
    vanishes, the bandwidth levels off at three times the Gaussian rule.

    Args:
        case: "equal", or "roussas" for a = b and c = a²/σ.
        z: Optimise for this state alone.
        y: With `z`: optimise at this value alone.

    Examples:
        >>> import tsdensity as tsd
        >>> fit = tsd.TransitionDensity(bandwidth=PilotPlugIn(z=20)).fit(tsd.datasets.load("sunspots"))
        >>> fit.selection.rule
        'pilot plug-in (3.10) at z = 20'
    """

    case: str = "equal"
    z: float | Sequence[float] | None = None
    y: float | None = None

    def __post_init__(self) -> None:
        look_up("case", self.case, _EQUATIONS)
        if self.y is not None and self.z is None:
            raise InputError("A pointwise bandwidth needs the state as well. Give z with y.")
        for name, value in (("y", self.y), ("z", self.z)):
            if value is not None and not np.isfinite(check_numbers(name, value)).all():
                raise InputError(f"{name} must be finite, not {value!r}.")
        if np.ndim(self.z):  # type: ignore[arg-type]
            object.__setattr__(self, "z", tuple(np.ravel(self.z).tolist()))  # type: ignore[arg-type]

    def select(self, problem: Problem) -> Selection:
        if problem.transitions.categories:
            raise InputError("The pilot rule needs derivatives, which a categorical variable lacks. Use 'cv_ml'.")
        if self.case == "roussas":
            single_correlation(problem.reference, "The Roussas rule")
        (n, q), scales = problem.transitions.z.shape, problem.reference.scales
        robust = GaussianReference.robust(problem.transitions)
        gaussian = equal_rule(robust, GAUSSIAN, n) * np.exp(np.log(robust.scales / scales).mean())
        # At this rate the pilot's smoothing bias and its noise offset each other in the squared bias.
        variance, squared_bias = self._error_terms(problem, gaussian * n ** (1 / (q + 5) - 1 / (q + 7)))
        precision = 4 * n * squared_bias / ((q + 1) * variance) if variance > 0 else 0
        standard = (precision + (_WIDEST * gaussian) ** -(q + 5)) ** (-1 / (q + 5))
        bandwidth = scaled(max(standard, _NARROWEST * gaussian), problem.reference, self.case)
        place = ", ".join(f"{name} = {value}" for name, value in (("y", self.y), ("z", self.z)) if value is not None)
        return Selection(bandwidth, f"pilot plug-in {_EQUATIONS[self.case]}" + f" at {place}" * bool(place))

    def _error_terms(self, problem: Problem, h: float) -> tuple[float, float]:
        """V and B², summed over the points of interest."""
        pairs, scales = problem.transitions, problem.reference.scales
        states = pairs.thinned(_STATES).z if self.z is None else np.atleast_2d(np.asarray(self.z, dtype=float))
        if states.shape[1] != pairs.z.shape[1]:
            raise InputError(f"z must hold one value for each of the {pairs.z.shape[1]} state variables.")
        centre = np.median(pairs.y)
        y, step = (pairs.y - centre) / scales[0], h / 1.5
        if self.y is None:
            grid, width = step * occupied(np.clip(y, *np.quantile(y, [0.001, 0.999])) / step, 6), step
        else:
            shear = 0 if problem.slopes is None else states[0] @ problem.slopes
            grid, width = np.array([self.y - shear - centre]) / scales[0], 1.0
        pilot = _estimate(y, pairs.z / scales[1:], grid, states / scales[1:], h)
        r, g = problem.kernel.roughness, pilot.conditional
        if self.case == "roussas":
            variance, bias = (r * g**2 + r**2 * g) / pilot.marginal, pilot.b1
        else:
            variance = r ** len(scales) * g / pilot.marginal
            bias = pilot.b1 - pilot.b2 - problem.method.balanced * pilot.design
        dense = pilot.marginal[:, 0] >= np.quantile(pilot.marginal, _SPARSEST_SHARE)
        return width * variance[dense].sum(), width * (bias[dense] ** 2).sum()
