"""Plug-in rules with kernel estimates of the unknown derivatives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np
import scipy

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
_TABULATED = np.r_[0, 0.003, 0.01, np.linspace(0.025, 0.975, 39), 0.99, 0.997, 1]
"""The quantiles of the data at which a local bandwidth is kept."""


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


class _Errors(NamedTuple):
    """The estimated error terms of a problem. The Gaussian rule's bandwidth and the pilot's are in standard units."""

    problem: Problem
    case: str
    gaussian: float
    pilot: float

    @classmethod
    def of(cls, problem: Problem, case: str) -> "_Errors":
        if problem.transitions.categories:
            raise InputError("The pilot rule needs derivatives, which a categorical variable lacks. Use 'cv_ml'.")
        if case == "roussas":
            single_correlation(problem.reference, "The Roussas rule")
        (n, q), robust = problem.transitions.z.shape, GaussianReference.robust(problem.transitions)
        gaussian = equal_rule(robust, GAUSSIAN, n) * np.exp(np.log(robust.scales / problem.reference.scales).mean())
        # At this rate the pilot's smoothing bias and its noise offset each other in the squared bias.
        return cls(problem, case, gaussian, gaussian * n ** (1 / (q + 5) - 1 / (q + 7)))

    def at(self, states: Floats, values: Floats | None) -> tuple[Floats, Floats, Floats]:
        """V and B² as (states, values), by default on a grid over all values; and f(z)."""
        problem, scales = self.problem, self.problem.reference.scales
        pairs = problem.transitions
        centre, step = np.median(pairs.y), self.pilot / 1.5
        y = (pairs.y - centre) / scales[0]
        if values is None:
            grid = step * occupied(np.clip(y, *np.quantile(y, [0.001, 0.999])) / step, 6)
        else:
            grid = (values - centre) / scales[0]
        pilot = _estimate(y, pairs.z / scales[1:], grid, states / scales[1:], self.pilot)
        r, g = problem.kernel.roughness, pilot.conditional
        if self.case == "roussas":
            variance, bias = (r * g**2 + r**2 * g) / pilot.marginal, pilot.b1
        else:
            variance = r ** len(scales) * g / pilot.marginal
            bias = pilot.b1 - pilot.b2 - problem.method.balanced * pilot.design
        return variance, bias**2, pilot.marginal[:, 0]

    def best(self, variance: Floats, squared_bias: Floats) -> Floats:
        """The bandwidth in standard units."""
        n, q = self.problem.transitions.z.shape
        precision = 4 * n * squared_bias / ((q + 1) * np.where(variance > 0, variance, np.inf))
        return np.maximum(
            (precision + (_WIDEST * self.gaussian) ** -(q + 5)) ** (-1 / (q + 5)), _NARROWEST * self.gaussian
        )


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
        errors = _Errors.of(problem, self.case)
        pairs = problem.transitions
        states = pairs.thinned(_STATES).z if self.z is None else np.atleast_2d(np.asarray(self.z, dtype=float))
        if states.shape[1] != pairs.z.shape[1]:
            raise InputError(f"z must hold one value for each of the {pairs.z.shape[1]} state variables.")
        shear = 0 if problem.slopes is None else states[0] @ problem.slopes
        variance, squared_bias, marginal = errors.at(states, None if self.y is None else np.array([self.y - shear]))
        dense = marginal >= np.quantile(marginal, _SPARSEST_SHARE)
        standard = float(errors.best(variance[dense].sum(), squared_bias[dense].sum()))
        place = ", ".join(f"{name} = {value}" for name, value in (("y", self.y), ("z", self.z)) if value is not None)
        rule = f"pilot plug-in {_EQUATIONS[self.case]}" + f" at {place}" * bool(place)
        return Selection(scaled(standard, problem.reference, self.case), rule)


@dataclass(frozen=True, repr=False)
class StateFactors:
    """A bandwidth's factor at some ascending states, and between them by interpolation."""

    states: tuple[float, ...]
    factors: tuple[float, ...]

    def __call__(self, z: Floats) -> Floats:
        return np.interp(z, self.states, self.factors)

    def __repr__(self) -> str:
        return f"<a function of z, from {min(self.factors):.2f} to {max(self.factors):.2f}>"


@dataclass(frozen=True, repr=False)
class PointFactors:
    """The same with a row for each state, and a column for each of the ascending `values` of y − slope · z."""

    states: tuple[float, ...]
    values: tuple[float, ...]
    slope: float
    factors: tuple[tuple[float, ...], ...]

    def __call__(self, y: Floats, z: Floats) -> Floats:
        axes = self.states, self.values
        points = np.column_stack([z, y - self.slope * z]).clip(*np.array([[axis[0], axis[-1]] for axis in axes]).T)
        return scipy.interpolate.interpn(axes, np.array(self.factors), points)

    def __repr__(self) -> str:
        return f"<a function of y and z, from {np.min(self.factors):.2f} to {np.max(self.factors):.2f}>"


@dataclass(frozen=True)
class LocalPlugIn(Selector):
    """a(z) or a(y, z): at each place the bandwidth of `PilotPlugIn` there, for one state variable.

    The estimated squared bias is averaged over the pilot's window, since it is noisy and has zeros. The result's a and
    b are those of the overall rule, and its `factor` holds the variation.

    Args:
        case: "equal" for (3.10), or "roussas" for (3.9).
        pointwise: Vary with y as well. The estimate's mass is then not 1, and forecasts use the overall rule.

    Examples:
        >>> import tsdensity as tsd
        >>> fit = tsd.TransitionDensity(bandwidth=LocalPlugIn()).fit(tsd.datasets.load("sunspots"))
        >>> bool(fit.bandwidth.factor(150) > fit.bandwidth.factor(20))
        True
    """

    case: str = "equal"
    pointwise: bool = False
    varies: ClassVar[bool] = True

    def __post_init__(self) -> None:
        look_up("case", self.case, _EQUATIONS)

    def select(self, problem: Problem) -> Selection:
        single_correlation(problem.reference, "A local plug-in rule")
        overall, errors = PilotPlugIn(self.case).select(problem).bandwidth, _Errors.of(problem, self.case)
        pairs, scales = problem.transitions, problem.reference.scales
        states, values = (np.unique(np.quantile(each, _TABULATED)) for each in (pairs.z[:, 0], pairs.y))
        terms = np.array(errors.at(states[:, None], values if self.pointwise else None)[:2])

        def averaging(nodes: Floats, scale: float) -> Floats:
            weights = GAUSSIAN.pdf((nodes[:, None] - nodes) / (errors.pilot * scale)) * np.gradient(nodes)
            return weights / weights.sum(axis=1, keepdims=True)

        terms = terms @ averaging(values, scales[0]).T if self.pointwise else terms.sum(axis=2, keepdims=True)
        factors = errors.best(terms[0], averaging(states, scales[1]) @ terms[1]) * scales[0] / overall.a
        factor: StateFactors | PointFactors = StateFactors(tuple(states.tolist()), tuple(factors[:, 0].tolist()))
        if self.pointwise:
            slope = 0.0 if problem.slopes is None else problem.slopes.item()
            factor = PointFactors(factor.states, tuple(values.tolist()), slope, tuple(map(tuple, factors.tolist())))
        rule = f"local plug-in {_EQUATIONS[self.case]}, by state{' and value' * self.pointwise}"
        return Selection(replace(overall, factor=factor), rule)
