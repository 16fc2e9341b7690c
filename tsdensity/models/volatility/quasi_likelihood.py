"""Student t quasi-likelihood for a scale whose power is linear in some regressors, by Fisher scoring."""

import numpy as np
from scipy.optimize import nnls
from scipy.special import gammaln

from tsdensity._util.arrays import Floats

_FREEDOMS = np.array([3, 4, 5, 6.5, 9, 14, 30])
_ITERATIONS, _CHOOSE_FREEDOM_AT = 7, (1, 4)
_LEAST_FLOOR = 0.003
"""As a share of the mean. A run of exact repeats must leave some scale."""


def _squared_units(freedom: Floats, power: int) -> Floats:
    """ν s² for the t distribution of scale s whose mean of |e|ᵖ is 1."""
    log_moment = gammaln((power + 1) / 2) + gammaln((freedom - power) / 2) - gammaln(0.5) - gammaln(freedom / 2)
    return np.exp(-2 * log_moment / power)


def _log_likelihoods(ratios: Floats, freedom: Floats, power: int) -> Floats:
    """For each ν, that of the squared standardised innovations."""
    units = _squared_units(freedom, power)
    constants = gammaln((freedom + 1) / 2) - gammaln(freedom / 2) - np.log(units) / 2
    return len(ratios) * constants - (freedom + 1) / 2 * np.log1p(ratios / units[:, None]).sum(axis=1)


def maximise(regressors: Floats, squares: Floats, power: int, prior: Floats, precision: Floats) -> tuple[Floats, float]:
    """The weights, none negative, of σᵖ = regressors @ weights under a normal prior; and the log posterior there."""
    weights = prior
    freedom = _FREEDOMS[[3]]
    least = _LEAST_FLOOR**power * np.eye(len(prior))[0]
    for iteration in range(_ITERATIONS):
        fitted = regressors @ weights
        ratios = squares / (fitted if power == 2 else fitted**2)
        if iteration in _CHOOSE_FREEDOM_AT:
            freedom = _FREEDOMS[[_log_likelihoods(ratios, _FREEDOMS, power).argmax()]]
        scores = (freedom + 1) * ratios / (_squared_units(freedom, power) + ratios) - 1
        slopes = regressors / (power * fitted)[:, None]
        information = 2 * freedom / (freedom + 3) * (slopes.T @ slopes) + precision
        gradient = scores @ slopes - precision @ (weights - prior)
        root = np.linalg.cholesky(information).T
        step = least + nnls(root, root @ (weights - least) + np.linalg.solve(root.T, gradient))[0] - weights
        # No scale may fall by more than 70% at once: the quadratic model does not see the wall at zero.
        weights = weights + step * 0.7 / max(float((-(regressors @ step) / fitted).max()), 0.7)
    fitted = regressors @ weights
    likelihood = _log_likelihoods(squares / fitted ** (2 / power), freedom, power)[0] - np.log(fitted).sum() / power
    return weights, float(likelihood - (weights - prior) @ precision @ (weights - prior) / 2)
