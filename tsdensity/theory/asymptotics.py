"""The asymptotic bias, variance and error of the kernel estimate, and the bandwidths that minimise the error.

`y` and `z` broadcast, and with several lags the last axis of `z` runs over them. `bandwidth` is a `Bandwidth`, or one
number for a = b = c. `kernel`, `method` and `lags` are those of `TransitionDensity`. `target` is "density", "cdf",
"quantile", "shortfall" or "mean". For quantiles and the shortfall `y` holds the levels, and for the mean it is unused.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import check_numbers, check_probability, look_up
from tsdensity._util.errors import InputError
from tsdensity.distributions.kernels import get_kernel
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.selectors.plugin import CASES
from tsdensity.kde.weights import get_method
from tsdensity.models.transition.model import TransitionDensity
from tsdensity.theory.expansion import Expansion
from tsdensity.theory.processes.base import Process, is_gaussian, normal_pdf
from tsdensity.theory.serial import Serial
from tsdensity.theory.targets import TARGETS, QuantileExpansion, ShortfallExpansion
from tsdensity.theory.terms import arguments, defined, v1
from tsdensity.theory.truth import Truth

Lags = int | Sequence[int]
_LOG_RANGE = 7.0
"""Separate bandwidths are sought within this of the common one's logarithm. One past half of it is running away."""


def _setting(
    process: Process,
    bandwidth: Bandwidth | float,
    kernel: Any = "gaussian",
    method: str = "nw",
    lags: Lags = 1,
    target: str = "density",
) -> tuple[Expansion, Bandwidth]:
    widths = bandwidth if isinstance(bandwidth, Bandwidth) else Bandwidth(bandwidth)
    truth, balanced = Truth(process, TransitionDensity(lags).lag_list), get_method(method).balanced
    if balanced and widths.b != widths.c:
        raise InputError(f"The method {method!r} has no separate denominator. Use c = b, or method='nw'.")
    if widths.varies:
        raise InputError("The theory is for bandwidths that do not vary. Leave out neighbours, factor and recursive.")
    return look_up("target", target, TARGETS)(truth, get_kernel(kernel), balanced), widths


def _points(theory: Expansion, y: ArrayLike) -> Floats:
    return (
        check_probability("The level", y)
        if isinstance(theory, QuantileExpansion | ShortfallExpansion)
        else check_numbers("y", y)
    )


def _size(n: float) -> float:
    size = check_numbers("n", n)
    if size.ndim or not 1 <= size < np.inf:
        raise InputError(f"n must be one number of transitions, at least 1, not {n!r}.")
    return float(size)


def bias(process: Process, y: ArrayLike, z: ArrayLike, bandwidth: Bandwidth | float, **model: Any) -> Any:
    """Lemma 1, a²B₁ − c²B₂, and its like for any method, lags and shear. It is the same for every kernel of second
    order, and 0 for the others. `model` takes `kernel`, `method`, `lags` and `target`.

    Examples:
        >>> import tsdensity as tsd
        >>> round(float(bias(tsd.processes.IID(), 0, 0, 0.1)), 6)
        -0.001995
    """
    theory, widths = _setting(process, bandwidth, **model)
    return defined(theory.bias(*arguments(theory.truth, _points(theory, y), z), widths))


def variance(
    process: Process,
    y: ArrayLike,
    z: ArrayLike,
    n: float,
    bandwidth: Bandwidth | float,
    refined: bool = True,
    serial: bool = False,
    **model: Any,
) -> Any:
    """Lemma 2, V₁/(nc) + V₂/(na²) − V₃/(nc), and its like for any lags. It is the same for every method.

    With `refined=False` it is the leading variance: V₂/(na²) if b = c, and V₂/(na²) + V₁/(nc) otherwise. With
    `serial` it is the variance at these bandwidths, with the covariances between transitions. Those are exact for a
    Gaussian process and kernel, and otherwise simulated to about 2%. `model` is as in `bias`.
    """
    theory, widths = _setting(process, bandwidth, **model)
    if serial:
        values, states = arguments(theory.truth, _points(theory, y), z)
        states = np.broadcast_to(states, (*values.shape, states.shape[-1])).reshape(values.size, -1)
        return defined(Serial(theory, _size(n), widths).covariance(values.ravel(), states, True).reshape(values.shape))
    return defined(theory.variance(*arguments(theory.truth, _points(theory, y), z), _size(n), widths, refined))


def covariance(
    process: Process,
    y: ArrayLike,
    z: ArrayLike,
    n: float,
    bandwidth: Bandwidth | float,
    refined: bool = True,
    serial: bool = False,
    **model: Any,
) -> Any:
    """The covariance matrix of the estimates at several `y` and one state. The arguments are those of `variance`.

    Off the diagonal, the leading form is 0 if b = c, and R g(y₁) g(y₂) / (n c f(z)) otherwise. With `serial`,
    each y may have a state of its own.
    """
    theory, widths = _setting(process, bandwidth, **model)
    values, state = np.atleast_1d(_points(theory, y)), theory.truth.states(z)
    if serial and values.ndim == 1 and state.shape[:-1] in ((), values.shape):
        return defined(
            Serial(theory, _size(n), widths).covariance(values, np.broadcast_to(state, (len(values), state.shape[-1])))
        )
    if values.ndim > 1 or state.ndim > 1:
        raise InputError("The covariance is across a list of y at one state z. Across states it is 0 in the limit.")
    return defined(theory.covariance(values, state, _size(n), widths, refined))


def amse(
    process: Process,
    y: ArrayLike,
    z: ArrayLike,
    n: float,
    bandwidth: Bandwidth | float,
    refined: bool = False,
    **model: Any,
) -> Any:
    """The squared bias plus the variance, by default the leading one. The arguments are those of `variance`."""
    theory, widths = _setting(process, bandwidth, **model)
    at = arguments(theory.truth, _points(theory, y), z)
    return defined(theory.bias(*at, widths) ** 2 + theory.variance(*at, _size(n), widths, refined))


def aimse(
    process: Process, z: ArrayLike, n: float, bandwidth: Bandwidth | float, refined: bool = False, **model: Any
) -> Any:
    """The integral of `amse` over y, at each state."""
    theory, widths = _setting(process, bandwidth, **model)
    states, size = theory.truth.states(z), _size(n)
    rows = states.reshape(-1, states.shape[-1])
    errors = [sum(theory.integrated(theory.truth.section(row), row, size, widths, refined)) for row in rows]
    return defined(np.reshape(errors, states.shape[:-1]))


def optimal_bandwidth(
    process: Process,
    z: ArrayLike,
    n: float,
    y: float | None = None,
    case: str = "equal",
    separate: bool = False,
    **model: Any,
) -> Bandwidth:
    """The a = b that minimises `amse` at one point, or without `y`, `aimse` at one state: (3.9) and (3.10).

    `case` is "equal", or "roussas" for c = a²/σ, where σ is the process's standard deviation. With `separate`, a
    and the b of each lag are free. For the distribution function and quantiles they then minimise the refined error,
    since the leading one is least at a = 0.

    Examples:
        >>> import tsdensity as tsd
        >>> round(optimal_bandwidth(tsd.processes.IID(), z=0, n=1).a, 4)
        1.1115
    """
    look_up("case", case, CASES)
    theory, unit = _setting(process, 1.0, **model)
    truth, state = theory.truth, theory.truth.states(z)
    is_density = type(theory) is Expansion
    if state.ndim > 1 or np.iterable(y):
        raise InputError("A bandwidth is optimal for one state z, and at most one y. Ask for each in turn.")
    if case == "roussas" and (truth.lags != (1,) or theory.balanced or separate or not is_density):
        raise InputError(
            "The Roussas case is defined for the density by 'nw', with one lag and a = b. Use case='equal'."
        )
    values, weights = theory.nodes(truth.section(state)) if y is None else (_points(theory, [y]), np.ones(1))
    noise = theory.variance(values, state, 1, unit, refined=False)
    if case == "roussas":
        noise = noise + truth.sd * v1(process, values, z, theory.kernel.name)
    squared_bias = weights @ (theory.numerator_bias if case == "roussas" else theory.bias)(values, state, unit) ** 2
    # Rounding leaves a bias of about 1e-6 of the target's size, which its own noise shows in any units.
    count, size = len(state) + is_density, weights @ noise * truth.marginal(state)
    if not (squared_bias > 1e-10 * size / truth.scale ** (4 + is_density) and size > 0):
        raise InputError("No bandwidth is optimal there: the leading bias is zero or undefined. Choose another point.")
    a = float((count * (weights @ noise) / (4 * _size(n) * squared_bias)) ** (1 / (count + 4)))
    if separate:
        return _separate(theory, values, weights, state, _size(n), a, refined=not is_density)
    return Bandwidth(a, c=a**2 / truth.sd if case == "roussas" else None)


def _separate(
    theory: Expansion, values: Floats, weights: Floats, state: Floats, n: float, common: float, refined: bool
) -> Bandwidth:
    """Minimise the error over a and each b. The bias is linear in their squares."""
    units = np.maximum(np.eye(len(state) + 1), 1e-9) * common
    biases = np.array([theory.bias(values, state, Bandwidth(a, b)) for a, *b in units])

    def log_error(logs: Floats) -> float:
        a, *b = common * np.exp(logs)
        noise = weights @ theory._variance(values, state, n, Bandwidth(a, b), refined)
        return float(np.log(max(weights @ (np.exp(2 * logs) @ biases) ** 2 + noise, 1e-300)))

    limits = [(-_LOG_RANGE, _LOG_RANGE)] * len(units)
    best = scipy.optimize.minimize(log_error, np.zeros(len(units)), bounds=limits, options={"ftol": 1e-13}).x
    if best.max() > _LOG_RANGE / 2:
        raise InputError(
            "No separate bandwidths are optimal there: a variable adds no bias, or two biases cancel, so the error "
            "falls as the bandwidths grow. Choose another point, leave out y, or drop the lag."
        )
    a, *b = common * np.exp(best)
    return Bandwidth(a, b)


def gaussian_expectations(process: Any, y: ArrayLike, z: ArrayLike, bandwidth: Bandwidth | float) -> tuple[Any, Any]:
    """The expectations of the numerator and of the denominator of (2.1), for a Gaussian process and kernel.

    They are normal densities whose covariance is the process's plus the kernel's, and exact at every n.

    Examples:
        >>> import tsdensity as tsd
        >>> np.round(gaussian_expectations(tsd.processes.AR(0.5, 0.75**0.5), 0.7, 0.3, 0.4), 8).tolist()
        [0.12310266, 0.35631445]
    """
    if not is_gaussian(process) or np.ndim(process.mean):
        raise InputError("The expectations are exact for Gaussian AR, ARMA and fractional noise only. Pass one.")
    theory, widths = _setting(process, bandwidth)
    values, states = arguments(theory.truth, y, z)
    (b,), (c,), (shear,) = widths.per_variable(1)
    (own, lagged), state = process.autocovariances(2), states[..., 0] - process.mean
    slope = (lagged + shear * b**2) / (own + b**2)
    noise = np.sqrt(own + widths.a**2 + (shear * b) ** 2 - slope**2 * (own + b**2))
    numerator = normal_pdf(values - process.mean, slope * state, noise) * normal_pdf(state, 0, np.sqrt(own + b**2))
    return numerator[()], normal_pdf(state, 0, np.sqrt(own + c**2))[()]
