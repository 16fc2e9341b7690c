"""Student t quasi-likelihood for a scale whose power is linear in some regressors, by Fisher scoring."""

from functools import cache

import numpy as np
from scipy.optimize import nnls
from scipy.special import gammaln

from tsdensity._util.arrays import Floats
from tsdensity._util.cholesky import factorise
from tsdensity._util.compiled import compiled

_FREEDOMS = np.array([3, 4, 5, 6.5, 9, 14, 30])
_FIRST_CHOICE = 3
"""The middle of the grid, which serves until there is a scale to choose by."""
_ITERATIONS, _CHOOSE_FREEDOM_AT = 3, 1
"""Scoring steps, after which the scale has settled as far as forecasts show; and the one that picks the freedom."""
_LEAST_FLOOR = 0.003
"""As a share of the mean. A run of exact repeats must leave some scale."""


@cache
def _constants(power: int) -> tuple[Floats, Floats]:
    """For each ν: ν s² for the t distribution of scale s whose mean of |e|ᵖ is 1, and its log density at 0."""
    log_moments = gammaln((power + 1) / 2) + gammaln((_FREEDOMS - power) / 2) - gammaln(0.5) - gammaln(_FREEDOMS / 2)
    units = np.exp(-2 * log_moments / power)
    return units, gammaln((_FREEDOMS + 1) / 2) - gammaln(_FREEDOMS / 2) - np.log(units) / 2


def _log_likelihoods(ratios: Floats, power: int) -> Floats:
    """For each ν, that of the squared standardised innovations."""
    units, peaks = _constants(power)
    return len(ratios) * peaks - (_FREEDOMS + 1) / 2 * np.log1p(ratios / units[:, None]).sum(axis=1)


@compiled
def _scoring_step(
    regressors: Floats, fitted: Floats, squares: Floats, power: int, freedom: float, unit: float, precision: Floats
) -> Floats:
    """The Cholesky factor L of the information plus the prior's `precision`, and under it L⁻¹ times the gradient.

    `regressors` is (variables, values), and the last row of `precision` is the prior's own gradient.
    """
    size = len(regressors)
    slopes = np.empty((size + 1, len(fitted)))
    for row in range(len(fitted)):
        ratio = squares[row] / (fitted[row] if power == 2 else fitted[row] ** 2)
        slopes[size, row] = (freedom + 1) * ratio / (unit + ratio) - 1
    for k in range(size):
        for row in range(len(fitted)):
            slopes[k, row] = regressors[k, row] / (power * fitted[row])
    factor = np.zeros((size + 1, size))
    for k in range(size + 1):
        for j in range(min(k + 1, size)):
            total = 0.0
            for row in range(len(fitted)):
                total += slopes[k, row] * slopes[j, row]
            factor[k, j] = precision[k, j] + total * (2 * freedom / (freedom + 3) if k < size else 1)
    factorise(factor, size, size + 1)
    return factor


def maximise(regressors: Floats, squares: Floats, power: int, prior: Floats, precision: Floats) -> tuple[Floats, float]:
    """The weights, none negative, of σᵖ = regressors @ weights under a normal prior; and the log posterior there."""
    weights = prior
    regressors = np.ascontiguousarray(regressors.T)
    fitted = weights @ regressors
    units = _constants(power)[0]
    choice = _FIRST_CHOICE
    least = _LEAST_FLOOR**power * np.eye(len(prior))[0]
    of_prior = np.vstack([precision, prior])
    for iteration in range(_ITERATIONS):
        if iteration == _CHOOSE_FREEDOM_AT:
            choice = int(_log_likelihoods(squares / fitted ** (2 // power), power).argmax())
        of_prior[-1] = precision @ (prior - weights)
        factor = _scoring_step(regressors, fitted, squares, power, _FREEDOMS[choice], units[choice], of_prior)
        root = factor[:-1].T
        above = weights - least
        step = nnls(root, root @ above + factor[-1])[0] - above
        # No scale may fall by more than 70% at once: the quadratic model does not see the wall at zero.
        weights = weights + step * (0.7 / max(-float((step @ regressors / fitted).min()), 0.7))
        fitted = weights @ regressors
    likelihood = _log_likelihoods(squares / fitted ** (2 // power), power)[choice] - np.log(fitted).sum() / power
    return weights, float(likelihood - (weights - prior) @ precision @ (weights - prior) / 2)
