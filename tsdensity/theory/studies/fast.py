"""Replications of the paper's own estimator, without building a fit.

The estimates and intervals are those of `fit.inference`, to rounding error. Every kernel's exponent, and the local
quadratic, is a polynomial in the series, so one table of its powers turns them all into matrix products.
"""

from collections.abc import Sequence

import numpy as np

from tsdensity._util.arrays import BLOCK_CELLS, Floats
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.inference.quadratic import MIN_EFFECTIVE
from tsdensity.kde.inference.responses import interior_kernel
from tsdensity.kde.inference.uncertainty import score_interval
from tsdensity.kde.inference.widths import SCALE_ROWS, widest
from tsdensity.kde.reference import GaussianReference
from tsdensity.kde.selectors import resolve
from tsdensity.kde.selectors.base import Problem, Selector
from tsdensity.kde.selectors.plugin import PlugIn, equal_rule
from tsdensity.kde.transitions import Transitions, subsample
from tsdensity.kde.weights import get_method
from tsdensity.models.transition import TransitionDensity
from tsdensity.theory.studies.lattice import BinnedErrors, Lattices
from tsdensity.theory.studies.plan import Plan

_PEAK = float(np.exp(-1.5) / np.sqrt(2 * np.pi))
"""Turns exp(3/2 − u²/2) into K(u)."""
_FARTHEST = 100
"""Points may lie this many a or b from their middle, or 20 times as many c. Farther out, too many digits are lost."""


def is_plain(plan: Plan, n: int) -> bool:
    """Whether the study is of Nadaraya-Watson with one lag, the Gaussian kernel and the default interval."""
    model = plan.model
    return (
        type(model) is TransitionDensity
        and (model.lag_list, model.kernel, model.method) == ((1,), "gaussian", "nw")
        and model.bounds is None
        and model.shear is None
        and plan.request.interval == "corrected"
        and MIN_EFFECTIVE < n <= 4 * BLOCK_CELLS // len(plan.y)
    )


def _selected(selector: Selector | Bandwidth, x: Floats) -> Sequence[float]:
    if not isinstance(selector, Bandwidth):
        transitions = Transitions(x[1:], x[:-1, None], np.arange(1, len(x)))
        try:
            problem = Problem(transitions, GaussianReference.of_series(x, (1,)), GAUSSIAN, get_method("nw"))
            selector = selector.select(problem).bandwidth
        except Exception:
            # The full estimator will meet the same error, and the study will report it.
            return [np.nan] * 3
    widths = np.hstack([selector.a, selector.b, selector.c])
    return widths.tolist() if len(widths) == 3 and not selector.shear else [np.nan] * 3


def _default_rule(series: Floats) -> Floats:
    """Rule (3.12) for all the series at once. Through `PlugIn` it would take a third of a study's time."""
    n, unit = len(series[0]) - 1, GaussianReference(np.ones(2), np.eye(2))
    centred = (x - x.sum() / (n + 1) for x in series)
    squares, products = np.transpose([(x.dot(x), x[1:].dot(x[:-1])) for x in centred])
    square = (products / np.where(squares > 0, squares, np.nan)) ** 2
    return equal_rule(unit, GAUSSIAN, n) * np.sqrt(squares / n) * ((1 - square) ** 2.5 / (1 + square) ** 2) ** (1 / 6)


def _bandwidths(selector: Selector | Bandwidth, series: Floats) -> Floats:
    """a, b and c, in a row for each series."""
    if selector == PlugIn():
        return np.repeat(_default_rule(series)[:, None], 3, axis=1)
    if isinstance(selector, Bandwidth):
        return np.tile(_selected(selector, series[0]), (len(series), 1))
    return np.array([_selected(selector, x) for x in series])


def _limits(series: Floats) -> Floats:
    """The widest a and b that an interval uses, in a row for each series."""
    n = len(series[0]) - 1
    rows = subsample(n, SCALE_ROWS)
    return widest(np.stack([series[:, 1:][:, rows], series[:, :-1][:, rows]], axis=1), n, 1)


def _half_squares(centres: Floats) -> Floats:
    """The coefficients of 1, x and x² in −(x − centre)²/2."""
    return np.column_stack([-(centres**2) / 2, centres, np.full(len(centres), -0.5)])


def _aligned(rows: int, columns: int) -> Floats:
    """Ones, in rows that begin on cache lines, which doubles the speed of vector instructions."""
    width = columns + -columns % 8
    buffer = np.ones(rows * width + 8)
    return buffer[-buffer.ctypes.data % 64 // 8 :][: rows * width].reshape(rows, width)[:, :columns]


def _quadratic(moments: Sequence[float], z: float) -> tuple[float, float, float]:
    """The coefficients that turn closeness into the local quadratic's weights at z, by Cramer's rule."""
    m0, m1, m2, m3, m4 = moments
    c00, c01, c02 = m2 * m4 - m3 * m3, m2 * m3 - m1 * m4, m1 * m3 - m2 * m2
    c11, c12, c22 = m0 * m4 - m2 * m2, m1 * m2 - m0 * m3, m0 * m2 - m1 * m1
    determinant = m0 * c00 + m1 * c01 + m2 * c02
    unit = 1 / determinant if m0 > MIN_EFFECTIVE / 2 and determinant > 1e-11 * m0 * m2 * m4 else np.nan
    return unit * (c00 + z * (c01 + z * c02)), unit * (c01 + z * (c11 + z * c12)), unit * (c02 + z * (c12 + z * c22))


class _Sums:
    """Working memory for series of one length."""

    def __init__(self, plan: Plan, n: int) -> None:
        values, value_slots = np.unique(plan.y, return_inverse=True)
        self.centre = float(plan.states.mean())
        states, values = plan.states[:, 0] - self.centre, values - self.centre
        self.radius, self.states = float(np.abs(np.append(states, values)).max()), states.tolist()
        self.state_exponents, self.value_exponents = _half_squares(states), _half_squares(values)
        self.reach = np.inf
        self.powers, self.terms = _aligned(5, n + 1), _aligned(1, n)[0]
        self.closeness, self.weights = _aligned(len(states), n), _aligned(len(states), n)
        self.kernels, self.responses = _aligned(len(values), n), _aligned(len(values), n)
        self.rows = [
            (self.closeness[i], self.weights[i], self.kernels[j], self.responses[j])
            for i, j in zip(plan.slots, value_slots, strict=True)
        ]

    def _exponents(self, coefficients: Floats, width: float, powers: Floats, out: Floats) -> Floats:
        np.matmul(coefficients / width**2, powers, out=out)
        # Arithmetic that underflows is many times slower. The floor is harmless unless outliers are vast.
        return np.maximum(out, -150, out=out) if 25 < self.reach / width < 1e9 else out

    def of_states(self, x: Floats, b: float, c: float) -> tuple[Floats, Floats]:
        """Fill in the weights. Gives each state's denominator, and its sum of squared weights."""
        powers, weights = self.powers, self.weights
        np.subtract(x, self.centre, out=powers[1])
        for order in (2, 3, 4):
            np.multiply(powers[1], powers[order - 1], out=powers[order])
        past, self.reach = powers[:3, :-1], self.radius + float(powers[2].max()) ** 0.5
        np.exp(self._exponents(self.state_exponents, b, past, self.closeness), out=self.closeness)
        moments = self.closeness @ powers[:, :-1].T
        totals = moments[:, 0]
        if b != c:
            totals = np.exp(self._exponents(self.state_exponents, c, past, weights), out=weights).sum(axis=1) * (b / c)
        np.matmul(np.array(list(map(_quadratic, moments.tolist(), self.states))), past, out=weights)
        weights *= self.closeness
        return totals, np.vecdot(weights, weights)

    def of_points(self, a: float) -> list[tuple[float, float, float, float]]:
        """Each point's numerator, corrected estimate, and the two other sums in that estimate's sandwich variance."""
        # The fourth-order Gaussian kernel is (3/2 − u²/2) K(u). With the 3/2 in it, the exponent is that factor.
        exponents = self.value_exponents + np.array([1.5 * a**2, 0, 0])
        np.exp(self._exponents(exponents, a, self.powers[:3, 1:], self.responses), out=self.kernels)
        self.responses *= self.kernels
        terms, sums = self.terms, []
        for closeness, weights, kernel, response in self.rows:
            np.multiply(weights, response, out=terms)
            sums.append((closeness.dot(kernel), weights.dot(response), terms.dot(terms), terms.dot(weights)))
        return sums


def _interval(sums: Floats, squares: Floats, a: Floats, critical: float) -> tuple[Floats, Floats]:
    (mean, square, cross), unit = sums.transpose(2, 0, 1), _PEAK / a
    variance = np.maximum(square - 2 * mean * cross + mean**2 * squares, 0) * unit**2 / (1 - squares)
    return score_interval(mean * unit, variance, squares, interior_kernel(GAUSSIAN)[1] / a, critical)


def measure_plain(plan: Plan, model: TransitionDensity, series: Floats, numbers: Sequence[int]) -> Floats:
    """A row for each series, in the order of `Plan.columns`. It is NaN if the series needs the full estimator."""
    widths, work = _bandwidths(resolve(model.bandwidth), series), _Sums(plan, len(series[0]) - 1)
    point_sums = np.full((len(series), len(plan.y), 4), np.nan)
    totals, squares = np.full((2, len(series), len(plan.states)), np.nan)
    errors = BinnedErrors(Lattices(plan.sections), np.full_like(totals, np.nan))
    narrow = np.minimum(widths[:, :2], _limits(series))
    for row, (x, (a, b, c), (narrow_a, narrow_b)) in enumerate(
        zip(series, widths.tolist(), narrow.tolist(), strict=True)
    ):
        if work.radius < _FARTHEST * min(narrow_a, narrow_b, 20 * c):
            totals[row], squares[row] = work.of_states(x, b, c)
            point_sums[row] = work.of_points(a)
            if plan.integrates(numbers[row]):
                errors.add(row, x[1:], work.closeness, totals[row], a)
            if narrow_a < a or narrow_b < b:
                squares[row] = work.of_states(x, narrow_b, narrow_b)[1]
                point_sums[row, :, 1:] = np.array(work.of_points(narrow_a))[:, 1:]
    is_dense = ((squares > 0) & (squares < 1 / MIN_EFFECTIVE) & (totals > 1e-9)).all(axis=1, keepdims=True)
    totals, squares = np.where(is_dense, [totals, squares], np.nan)[..., plan.slots]
    estimate = point_sums[..., 0] * _PEAK / (widths[:, :1] * totals)
    limits = _interval(point_sums[..., 1:], squares, narrow[:, :1], plan.request.pointwise)
    return np.where(is_dense, np.hstack([estimate, *limits, errors.finished(), widths, 0 * widths[:, :1]]), np.nan)
