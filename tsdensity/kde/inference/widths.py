"""Bandwidths at which the corrected estimate's own bias is small beside its standard error, chosen at each state.

A bias of half a standard error spoils an interval, yet is too small to be seen. It grows with the bandwidth, though,
so it is sought in a window several times as wide as the one that will be used.
"""

import math
from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity.kde.inference.quadratic import LocalQuadratic, order_statistics, squared_lengths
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
    low, high = order_statistics(values, 0.25, 0.75)
    deviations = values - values.sum() / len(values)
    std = math.sqrt(deviations @ deviations / len(values))
    return min(std, float(high - low) / _NORMAL_IQR) or robust_scale(values) or 1.0


def widest(past: Floats) -> Floats:
    """The bandwidth of each state variable where nothing speaks against it."""
    count, variables = past.shape
    return np.array([_WIDEST * _scale(column) * count ** (-1 / (5 + variables)) for column in past.T])


def _sum_variances(terms: Floats, starts: Ints | None) -> Floats:
    """That of the sum along the last axis: the greater of the estimates for lone terms and for clusters."""
    plain = np.vecdot(terms, terms) + 1e-12
    if starts is None:
        return plain
    sums = np.add.reduceat(terms, starts, axis=-1)
    return np.maximum(plain, np.vecdot(sums, sums) - sums.sum(axis=-1) ** 2 / len(starts))


def first_rows(clusters: Ints) -> Ints:
    """Where each run of one cluster's number begins."""
    return np.concatenate([[0], 1 + (clusters[1:] != clusters[:-1]).nonzero()[0]])


def _misfit(pilot: LocalQuadratic, residuals: Floats, clusters: Ints | None, tests_scale: bool) -> Floats:
    """For each variable, how far the residuals' location and scale are from quadratic in it. 1 is the limit.

    Score tests of cubic and quartic terms see smooth departures and kinks. Von Neumann's test, on the residuals in the
    order of the variable, sees those that wiggle too fast for a polynomial. A persistent series stays near one state
    through a calm or a wild spell, so what only the transitions of one cluster share is no evidence.
    """
    unit = 2 * order_statistics(np.abs(residuals[pilot.core]), 0.5)[0] or np.abs(residuals).mean() or 1.0
    bounded = residuals / np.sqrt(unit**2 + residuals**2)
    scores = np.array([bounded, bounded * bounded][: 1 + tests_scale])
    scores = (scores - pilot.fitted(scores)) * pilot.closeness
    misfits, starts = [], None if clusters is None else first_rows(clusters)
    for u in pilot.u:
        cube = u * u * u
        powers = np.array([cube, cube * u])
        terms = (powers - pilot.fitted(powers))[:, None] * scores
        chi_squared = (terms.sum(axis=-1) ** 2 / _sum_variances(terms, starts)).sum()
        order, products = u.argsort(), np.zeros(len(u))
        ordered, owners = scores[0].take(order), order if clusters is None else clusters.take(order)
        products[order[1:]] = ordered[1:] * ordered[:-1] * (owners[1:] != owners[:-1])
        serial = max(products.sum(), 0) ** 2 / _sum_variances(products, starts)
        misfits.append(max(chi_squared / _CHI_SQUARED, serial / _SERIAL_SCORE**2))
    return np.array(misfits)


def persistence_factor(y: Floats, past: Floats) -> float:
    """The variance of the values over that of their changes from the nearest state variable, or at least 1.

    A persistent series takes many steps to feel its drift, so its sample is worth that many times fewer transitions.
    """
    return max([1.0, *(y.var() / max(np.var(y - column), y.var() / len(y)) for column in past.T if y.var())])


def starting_widths(offsets: Floats, widths: Floats, persistence: float = 1) -> Floats:
    """Wider for a window that would hold few transitions. `offsets` is Zᵢ − z, with a row for each variable."""
    widths, wanted = widths * persistence ** (1 / (3 + len(widths))), _WANTED * persistence
    nearby = np.exp(-0.5 * np.minimum(squared_lengths(offsets * (1 / widths[:, None])), _FAR**2)).sum()
    return widths * min(max(wanted / max(nearby, 1), 1), _MOST_WIDENING ** len(widths)) ** (1 / max(len(widths), 1))


class FitTests(NamedTuple):
    """The tests of a local quadratic around one state.

    Attributes:
        offsets: Zᵢ − z, with a row for each variable.
        y: The values.
        clusters: The ascending number of each transition's cluster, unless they are independent.
        detrend: Whether values are moved along the mean. If not, the window must be narrow enough for its movement too.
        tests_scale: Whether the residuals' scale must be quadratic, as well as their location.
        persistence: Its `persistence_factor`. The limits rise with it, since a path's few long excursions mimic a
            curved mean: each peak is followed by a fall.
    """

    offsets: Floats
    y: Floats
    clusters: Ints | None
    detrend: bool
    tests_scale: bool
    persistence: float

    def misfit(self, widths: Floats, rise: Floats) -> Floats:
        """`_misfit` in the pilot window. `rise` gets the mean's rise from the state to each transition in it."""
        pilot = LocalQuadratic(self.offsets, _PILOT * widths)
        if not pilot.effective:
            return np.zeros(len(widths))
        values = self.y[pilot.rows]
        if self.detrend:
            rise[pilot.rows], residuals = pilot.robust_trend(values)
        else:
            residuals = values - order_statistics(values[pilot.core], 0.5)[0]
        evidence, clusters = min(pilot.effective / _FEW, 1), None
        if self.clusters is not None:
            clusters = self.clusters[pilot.rows]
            shares = np.add.reduceat(pilot.weights, first_rows(clusters))
            evidence = min(evidence, 1 / (shares @ shares) / _FEW_CLUSTERS)
        return _misfit(pilot, residuals, clusters, self.tests_scale) * evidence**2 / self.persistence**0.25

    def widths(self, start: Floats, floor: Floats, ceiling: Floats) -> tuple[Floats, Floats]:
        """The bandwidths b, and the mean's rise. They shrink until the tests pass, or else grow while they do."""
        widths, rise = start, np.zeros(len(self.y))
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
    places = (values - order_statistics(core, 0.5)[0]) * (_NODES / _SPAN / scale) + (_NODES + 1) / 2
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
