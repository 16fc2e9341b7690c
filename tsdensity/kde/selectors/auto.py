"""The default choice of bandwidths: the plug-in rule, unless the data clearly speak against it."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import scipy

from tsdensity._util.arrays import Floats
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.selectors.base import Problem, Selection, Selector
from tsdensity.kde.selectors.cross_validation import CrossValidation
from tsdensity.kde.selectors.plugin import PlugIn
from tsdensity.kde.transitions import Transitions

_LEVEL = 0.02
"""Of all the tests of the Gaussian reference together. A false alarm costs only time."""
_TESTED = 20_000
_MOST_STATE_CELLS, _RESIDUAL_CELLS, _ROWS_A_CELL = 12, 4, 10
_LEAST_NOISE, _EXACT = 0.02, 1e-16
CLEAR_GAIN = 3.0
"""In log-likelihood. Choosing two bandwidths gains about this much by chance once in twenty times."""


def _cells(values: Floats, count: int) -> np.ndarray:
    """Each value's cell, among cells that hold equally many."""
    edges = np.quantile(np.sort(values), np.arange(1, count) / count)
    return (values > edges[:, None]).sum(axis=0, dtype=np.uint8)


def _jarque_bera(values: Floats) -> float:
    """The statistic. scipy's takes five times as long, which tells in a backtest's many fits."""
    scores = (values - values.mean()) / values.std()
    squares, count = scores * scores, len(values)
    return float((squares @ scores) ** 2 / count / 6 + count * (squares @ squares / count - 3) ** 2 / 24)


def looks_gaussian(pairs: Transitions) -> bool:
    """Whether the pairs bear out the plug-in rule's model, a linear regression among normal variables.

    Jarque and Bera's test is applied to the residuals and to each state variable. Pearson's χ² test, on a table of
    their quantiles, asks whether the residuals are independent of each.
    """
    pairs = pairs.thinned(_TESTED)
    states = (pairs.z - pairs.z.mean(axis=0)) / np.where(np.ptp(pairs.z, axis=0) > 0, pairs.z.std(axis=0), 1)
    centred = pairs.y - pairs.y.mean()
    residuals = centred - states @ np.linalg.lstsq(states, centred)[0]
    if not np.ptp(residuals) or not np.ptp(states, axis=0).all():
        return False
    # In a Gaussian AR(1), dependence inflates the statistic by up to (1 + |ρ|³)/(1 − |ρ|³) (Lomnicki, 1961).
    cubes = np.append(0, np.abs(centred @ states / (len(pairs) * centred.std())) ** 3)
    statistics = np.array([_jarque_bera(values) for values in (residuals, *states.T)])
    pvalues = list(scipy.stats.chi2.sf(statistics * (1 - cubes) / (1 + cubes), 2))
    count = min(len(pairs) // (_RESIDUAL_CELLS * _ROWS_A_CELL), _MOST_STATE_CELLS)
    for column in states.T if count > 1 else ():
        cells = count * _cells(residuals, _RESIDUAL_CELLS) + _cells(column, count)
        table = np.bincount(cells, minlength=count * _RESIDUAL_CELLS).reshape(-1, count)
        table = table[table.any(axis=1)][:, table.any(axis=0)]
        pvalues.append(scipy.stats.chi2_contingency(table).pvalue)
    return bool(min(pvalues) * len(pvalues) > _LEVEL)


def is_persistent(pairs: Transitions) -> bool:
    """Whether the state explains so much that any window with enough transitions would blur an unsheared estimate."""
    return bool(_LEAST_NOISE * pairs.y.var() > pairs.sheared(pairs.slopes()).y.var() > _EXACT * pairs.y.var())


@dataclass(frozen=True)
class AutoBandwidth(Selector):
    """The plug-in rule (3.12) wherever the data bear it out, and likelihood cross-validation where they do not.

    The rule is kept if the transitions look like a Gaussian autoregression, and also if cross-validation cannot raise
    the held-out log-likelihood by more than 3. Categorical states and panels are always cross-validated.

    Where the state explains over 98% of the variance, as with a daily interest rate, any window that holds enough
    transitions would blur the estimate. Cross-validation is then done under the least-squares shear, unless the model
    sets a shear of its own, which may be 0.

    Examples:
        >>> import tsdensity as tsd
        >>> fit = tsd.TransitionDensity().fit(tsd.processes.AR(0.5).simulate(500, rng=0))
        >>> fit.bandwidth == fit.selection.plugin
        True
    """

    validation: ClassVar[CrossValidation] = CrossValidation("ml")

    def select(self, problem: Problem) -> Selection:
        rule, validation, pairs = PlugIn().select(problem), self.validation, problem.transitions
        kept = replace(rule, plugin=rule.bandwidth)
        has_rule = not pairs.categories and pairs.groups is None
        if len(pairs) < validation.fewest or (has_rule and looks_gaussian(pairs)):
            return kept
        if problem.slopes is None and is_persistent(pairs):
            return replace(self._sheared(problem), plugin=rule.bandwidth)
        chosen = replace(validation.select(problem), plugin=rule.bandwidth)
        if not has_rule:
            return chosen
        own, rules = validation.evaluate(problem, [chosen.bandwidth, rule.bandwidth])
        return chosen if rules - own > CLEAR_GAIN else kept

    def _sheared(self, problem: Problem) -> Selection:
        slopes = problem.transitions.slopes()
        chosen = self.validation.select(Problem.of(problem.transitions, problem.kernel, problem.method, slopes))
        bandwidth = Bandwidth(chosen.bandwidth.a, chosen.bandwidth.b, shear=slopes)
        return replace(chosen, bandwidth=bandwidth, rule=f"sheared {chosen.rule}")
