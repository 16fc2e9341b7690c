"""The conditional mean and variance, with intervals, by local quadratic regression."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import InputError
from tsdensity.kde.inference.intervals import warn_if_sparse
from tsdensity.kde.inference.local import Local, Localiser
from tsdensity.kde.inference.quadratic import polynomial
from tsdensity.kde.inference.uncertainty import MAX_BAND_POINTS, Request, squared_sums, studentised, uniform_critical

_MOST_LEVERAGE = 0.75
"""A transition that all but fits itself would otherwise divide by zero."""


def _residuals(local: Local, responses: Floats) -> Floats:
    """From the local quadratic, each scaled to have its error's variance."""
    regression = local.regression
    residuals = responses - polynomial(regression.problem, responses)
    return residuals / np.sqrt(1 - np.minimum(regression.leverages, _MOST_LEVERAGE))


def _regression(
    sample: Localiser, states: Floats, moment: int, response: Callable[[Local], Floats], request: Request
) -> tuple[Floats, Floats, Floats]:
    """The estimates at each state, their sandwich standard errors, and the critical values.

    A band holds over all the states at once. Estimates covary through the transitions that they share.
    """
    if request.band and len(states) > MAX_BAND_POINTS:
        raise InputError(f"A band has at most {MAX_BAND_POINTS:,} states, not {len(states):,}. Use fewer.")
    (estimates, errors, freedoms), influences = np.full((3, len(states)), np.nan), []
    for slot, state in enumerate(states):
        if local := sample.at(state, moment):
            freedoms[slot] = local.freedom
            responses = response(local)
            terms = local.regression.weights * _residuals(local, responses)
            estimates[slot] = local.regression.weights @ responses
            errors[slot] = np.sqrt(squared_sums(terms[None], local)[0])
            if request.band:
                influences.append(sparse.csr_array((terms, local.rows, [0, len(terms)]), (1, len(sample.pairs))))
    warn_if_sparse(estimates)
    critical = request.pointwise
    if influences:
        table = sparse.vstack(influences)
        critical = uniform_critical((table @ table.T).toarray(), request)
    return estimates, errors, studentised(critical, freedoms)


def mean_intervals(sample: Localiser, states: Floats, request: Request) -> Floats:
    """Rows of E(Y|z), its standard error, and the lower and upper limit."""
    mean, error, critical = _regression(sample, states, 1, lambda local: local.observed, request)
    return np.array([mean, error, mean - critical * error, mean + critical * error])


def variance_intervals(sample: Localiser, states: Floats, request: Request) -> Floats:
    """Rows of Var(Y|z), its standard error, and the limits: the regression of squared residuals (Fan and Yao, 1998).

    The standard error is proportional to the variance, so the limits are set on the logarithmic scale.
    """

    def squares(local: Local) -> Floats:
        values = _residuals(local, local.observed) ** 2
        regression = local.regression
        # The quadratic's weights can be negative. So that the estimate is not, it is kept above half the plain one.
        average = np.average(values, weights=regression.closeness)
        return values + max(average / 2 - regression.weights @ values, 0)

    variance, error, critical = _regression(sample, states, 2, squares, request)
    share = np.divide(error, variance, out=np.zeros_like(error), where=variance > 0)
    # Squares are skewed: the upper limit must reach farther than the logarithm alone would take it.
    with np.errstate(over="ignore"):
        upper = variance * np.exp(critical * share * (1 + share))
    return np.array([variance, error, variance * np.exp(-critical * share), upper])
