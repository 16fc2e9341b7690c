"""Bandwidths at which the corrected estimate's own bias is small beside its standard error, chosen at each state.

A bias of half a standard error spoils an interval, yet is too small to be seen. It grows with the bandwidth, though,
so it is sought in a window several times as wide as the one that will be used.
"""

import math
from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.compiled import compiled
from tsdensity._util.order import order_statistic
from tsdensity.kde.inference.quadratic import LeastSquares, LocalQuadratic, log_closeness, polynomial
from tsdensity.kde.transitions import robust_scale

_NORMAL_IQR = 1.349
_WIDEST = 0.7
"""b starts at this times s n^(−1/(5 + q)), three quarters of rule (3.12) at ρ = 0.5. That is narrow enough for a kink
that the tests are too weak to find."""
_PILOT = 2.5
"""How many times as wide the window is in which the quadratic must fit. A kink's bias, over the standard error, falls
as the power 3/2 of this, and a smooth function's as the power 9/2."""
_CHI_SQUARED, _SERIAL_SCORE = 11.0, 3.5
"""The limits of the two tests of fit: the upper 3% of χ²(4), and 0.02% of the normal law."""
_GENTLEST, _STEEPEST, _MAX_STEPS = 0.9, 0.6, 15
"""The least and the greatest shrinkage in one step."""
_WANTED, _MOST_WIDENING, _FAR = 40, 2.0, 10
"""Where a window would hold fewer transitions, it starts up to this many times as wide."""
_FEW, _FEW_CLUSTERS = 350, 12
"""In a pilot window with fewer effective transitions or clusters, the limits rise: the tests' own variances are then
uncertain, and a narrower window may give no interval."""

_NODES, _SPAN = 1024, 24
"""The lattice on which the values are binned, and its length in robust standard deviations."""
_FREQUENCIES = 2 * np.pi * np.fft.rfftfreq(_NODES, _SPAN / _NODES)
_SQUARED_FREQUENCIES = _FREQUENCIES**2
_FINEST = 1.5 * _SPAN / _NODES


def _scale(values: Floats) -> float:
    """The smaller of the standard deviation and the interquartile range in normal units, unless ties make that 0."""
    low, high = order_statistic(values, 0.25), order_statistic(values, 0.75)
    deviations = values - values.sum() / len(values)
    std = math.sqrt(deviations @ deviations / len(values))
    return min(std, (high - low) / _NORMAL_IQR) or robust_scale(values) or 1.0


def widest(past: Floats) -> Floats:
    """The bandwidth of each state variable where nothing speaks against it."""
    count, variables = past.shape
    return np.array([_WIDEST * _scale(column) * count ** (-1 / (5 + variables)) for column in past.T])


def first_rows(clusters: Ints) -> Ints:
    """Where each run of one cluster's number begins."""
    return np.concatenate([[0], 1 + (clusters[1:] != clusters[:-1]).nonzero()[0]])


@compiled
def _score(left: Floats, right: Floats, starts: Ints) -> float:
    """Σ left · right over its standard error: the greater of the estimates for lone terms and for clusters."""
    total = plain = clustered = 0.0
    for cluster in range(len(starts)):
        stop = starts[cluster + 1] if cluster + 1 < len(starts) else len(left)
        part = squares = 0.0
        for row in range(np.uint64(starts[cluster]), np.uint64(stop)):
            part += left[row] * right[row]
            squares += (left[row] * right[row]) ** 2
        total, plain, clustered = total + part, plain + squares, clustered + part**2
    return total / math.sqrt(max(plain + 1e-12, clustered - total**2 / len(starts)))


@compiled
def _unexplained(pilot: LeastSquares, values: Floats) -> Floats:
    rest = polynomial(pilot, values)
    for row in range(len(rest)):
        rest[row] = values[row] - rest[row]
    return rest


@compiled
def _before(scores: Floats, rows: Ints, order: Ints, owners: Ints) -> Floats:
    """For each of some `rows`, the score of the one before it in an `order` of all rows, or 0 if that has its owner."""
    places, before = np.zeros(len(order), np.int64), np.zeros(len(rows))
    for place in range(len(rows)):
        places[rows[place]] = place + 1
    score, owner = 0.0, -1
    for row in order:
        place = places[row]
        if place:
            before[place - 1] = score * (owners[row] != owner)
            score, owner = scores[place - 1], owners[row]
    return before


@compiled
def _misfit(
    pilot: LeastSquares, residuals: Floats, rows: Ints, starts: Ints, orders: Ints, owners: Ints, tests_scale: bool
) -> Floats:
    """For each variable, how far the residuals' location and scale are from quadratic in it. 1 is the limit.

    Score tests of cubic and quartic terms see smooth departures and kinks. Von Neumann's test, on the residuals in the
    order of the variable, sees those that wiggle too fast for a polynomial. A persistent series stays near one state
    through a calm or a wild spell, so what only the transitions of one cluster share is no evidence.

    The `residuals` are in robust units. They belong to some `rows` of a `Cell`, and each cluster of them begins at one
    of `starts`. `orders` is the cell's, and `owners` has the cluster of each of its rows.
    """
    bounded, squares, misfits = np.empty(len(rows)), np.empty(len(rows)), np.empty(len(orders))
    for row in range(len(rows)):
        bounded[row] = residuals[row] / math.sqrt(1 + residuals[row] ** 2)
        squares[row] = bounded[row] ** 2
    location, scale = _unexplained(pilot, bounded), _unexplained(pilot, squares)
    for row in range(len(rows)):
        location[row] *= pilot.closeness[row]
        scale[row] *= pilot.closeness[row]
    for variable in range(len(orders)):
        u, power, chi_squared = pilot.design[1 + variable], np.empty(len(rows)), 0.0
        for is_quartic in range(2):
            for row in range(len(rows)):
                power[row] = u[row] ** 3 * (u[row] if is_quartic else 1)
            term = _unexplained(pilot, power)
            chi_squared += _score(term, location, starts) ** 2 + tests_scale * _score(term, scale, starts) ** 2
        serial = max(_score(location, _before(location, rows, orders[variable], owners), starts), 0)
        misfits[variable] = max(chi_squared / _CHI_SQUARED, (serial / _SERIAL_SCORE) ** 2)
    return misfits


def persistence_factor(y: Floats, past: Floats) -> float:
    """The variance of the values over that of their changes from the nearest state variable, or at least 1.

    A persistent series takes many steps to feel its drift, so its sample is worth that many times fewer transitions.
    """
    return max([1.0, *(y.var() / max(np.var(y - column), y.var() / len(y)) for column in past.T if y.var())])


def starting_widths(past: Floats, state: Floats, widths: Floats, persistence: float = 1) -> Floats:
    """Wider for a window that would hold few transitions. `past` has a row for each variable."""
    widths, wanted = widths * persistence ** (1 / (3 + len(widths))), _WANTED * persistence
    nearby = np.exp(np.maximum(log_closeness(past, state, widths), -0.5 * _FAR**2)).sum()
    return widths * min(max(wanted / max(nearby, 1), 1), _MOST_WIDENING ** len(widths)) ** (1 / max(len(widths), 1))


class Cell(NamedTuple):
    """The transitions at one level of each categorical variable.

    Attributes:
        rows: Their row numbers in the whole sample.
        past: Their continuous states, with a row for each variable.
        orders: What sorts each row of `past`.
        y: The values.
        clusters: The ascending number of each transition's cluster, unless they are independent.
    """

    rows: Ints
    past: Floats
    orders: Ints
    y: Floats
    clusters: Ints | None


class FitTests(NamedTuple):
    """The tests of a local quadratic around one state.

    Attributes:
        cell: The transitions.
        state: Its continuous variables.
        detrend: Whether values are moved along the mean. If not, the window must be narrow enough for its movement too.
        tests_scale: Whether the residuals' scale must be quadratic, as well as their location.
        persistence: Its `persistence_factor`. The limits rise with it, since a path's few long excursions mimic a
            curved mean: each peak is followed by a fall.
    """

    cell: Cell
    state: Floats
    detrend: bool
    tests_scale: bool
    persistence: float

    def misfit(self, widths: Floats, rise: Floats) -> Floats:
        """`_misfit` in the pilot window. `rise` gets the mean's rise from the state to each transition in it."""
        cell = self.cell
        pilot = LocalQuadratic(cell.past, self.state, _PILOT * widths)
        if not pilot.effective:
            return np.zeros(len(widths))
        values = cell.y.take(pilot.rows)
        if self.detrend:
            rise[pilot.rows], residuals = pilot.robust_trend(values)
        else:
            residuals = values - order_statistic(values[pilot.core])
        residuals /= 2 * order_statistic(np.abs(residuals.take(pilot.core))) or np.abs(residuals).mean() or 1.0
        evidence, owners = min(pilot.effective / _FEW, 1), cell.rows
        starts: Ints = np.zeros(1, np.int64)
        if cell.clusters is not None:
            starts, owners = first_rows(cell.clusters.take(pilot.rows)), cell.clusters
            shares = np.add.reduceat(pilot.weights, starts)
            evidence = min(evidence, 1 / (shares @ shares) / _FEW_CLUSTERS)
        misfit = _misfit(pilot.problem, residuals, pilot.rows, starts, cell.orders, owners, self.tests_scale)
        return misfit * (evidence**2 / self.persistence**0.25)

    def widths(self, start: Floats, floor: Floats, ceiling: Floats) -> tuple[Floats, Floats]:
        """The bandwidths b, and the mean's rise. They shrink until the tests pass, or else grow while they do."""
        widths, rise = start, np.zeros(len(self.cell.y))
        for _ in range(_MAX_STEPS):
            misfit = self.misfit(widths, rise)
            is_amiss = (misfit > 1) & (widths > floor)
            if not is_amiss.any():
                break
            # The tests' statistics grow about as b⁶.
            widths = np.where(is_amiss, widths * np.maximum(misfit, 1) ** (-1 / 6), widths).clip(
                _STEEPEST * widths, np.where(is_amiss, _GENTLEST, 1) * widths
            )
            ceiling = widths
        # Every width on the way is tested, since a wide window is blind to what wiggles within it.
        while (widths < ceiling).any() and self.misfit(
            wider := np.minimum(widths / _STEEPEST, ceiling), 0 * rise
        ).max() <= 1:
            widths = wider
        return widths, rise


def value_width(values: Floats, closeness: Floats, core: Floats) -> float:
    """The bandwidth a: Sheather and Jones's (1991) equation, solved for the values weighted by their closeness.

    That is the best bandwidth for a kernel of second order, and so too narrow to bias one of fourth. It serves the
    density as a whole, though, and not its sharpest peak. So where it is below the normal density's, it is lowered
    again in the same ratio, by up to half, unless so few values are near that the ratio is noise. `core` holds the
    nearest values, which show the scale.
    """
    shares = closeness / closeness.sum()
    count, scale = 1 / float(shares @ shares), _scale(core if len(core) > 2 else values)
    places = (values - order_statistic(core)) * (_NODES / _SPAN / scale) + (_NODES + 1) / 2
    # The first and the last cell gather what lies beyond the lattice.
    masses = np.bincount(places.clip(0, _NODES + 1).astype(np.intp), shares, _NODES + 2)[1:-1]
    spectrum = np.abs(np.fft.rfft(masses) * _SQUARED_FREQUENCIES) ** 2 * (2 / _SPAN)
    width = normal = 1.06 * count**-0.2
    for _ in range(_MAX_STEPS):
        # The pilot that would be best for a normal density whose own best bandwidth is `width`.
        pilot = 1.24 / 1.06 * width * count ** (1 / 5 - 1 / 7)
        curvature = spectrum @ np.exp(np.maximum(-0.5 * pilot**2 * _SQUARED_FREQUENCIES, -450))
        last, width = width, min(max((2 * math.sqrt(math.pi) * count * curvature) ** -0.2, _FINEST), width)
        if width > 0.99 * last:
            break
    return scale * width * max(width / normal, 0.5) ** min(count / _FEW, 1)
