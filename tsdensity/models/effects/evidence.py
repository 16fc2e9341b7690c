"""How strongly the data speak for a group of columns in a regression, and how far to shrink their coefficients."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from tsdensity._util.arrays import Floats
from tsdensity._util.compiled import compiled

_SMOOTHNESS = np.array([0, 1.5, 3, 6])
"""A coefficient's prior variance falls as its order to one of these powers."""

SIGNAL_TO_NOISE = 2.0 ** np.arange(-3, 30, 0.5)
"""The prior variances that are tried, over the sampling variance of the best determined coefficient."""


class TermEvidence(NamedTuple):
    """A term's log Bayes factor, and its coefficients' prior variances over the errors' and posterior means."""

    log_factor: float
    variances: Floats
    coefficients: Floats


@compiled
def _pivots(diagonal: Floats, beside: Floats, priors: Floats, pivots: Floats) -> None:
    """Fill in those of I + τT for each τ in `priors`, eliminating from the last row of the tridiagonal T upwards."""
    for row in range(len(diagonal) - 1, -1, -1):
        for k in range(len(priors)):
            below = (priors[k] * beside[row]) ** 2 / pivots[row + 1, k] if row < len(beside) else 0.0
            pivots[row, k] = 1 + priors[k] * diagonal[row] - below


def evidence(gram: Floats, pulls: Floats, orders: Floats, target: Floats) -> TermEvidence:
    """At the prior βⱼ ~ N(0, τ²σ² orderⱼ^(−s)) that maximises the marginal likelihood (MacKay, 1992).

    `gram` is X′X and `pulls` is X′y. A rotation that makes the first tridiagonal, and the second a multiple of its
    first axis, gives the likelihood at every τ for a fifth of what eigenvectors cost.
    """
    size = len(orders)
    scales = orders ** (_SMOOTHNESS[: None if (orders != orders[0]).any() else 1, None] / -2)
    bordered = np.zeros((len(scales), size + 1, size + 1))
    bordered[:, 0, 1:], bordered[:, 1:, 1:] = scales * pulls, gram * scales[:, None] * scales[..., None]
    priors = SIGNAL_TO_NOISE / ((gram.diagonal() * scales**2).max(axis=1, keepdims=True) + 1e-12)
    pivots, lengths = np.empty((len(scales), size, len(SIGNAL_TO_NOISE))), np.empty((len(scales), 1))
    for power, table in enumerate(bordered):
        _, diagonal, beside, *_ = lapack.dsytrd(table.T, lower=True)
        lengths[power] = beside[0]
        _pivots(diagonal[1:], beside[1:], priors[power], pivots[power])
    left = np.maximum(1 - priors * lengths**2 / pivots[:, 0] / (target @ target + 1e-300), 1e-12)
    factors = -(len(target) - 2) / 2 * np.log(left) - np.log(pivots).sum(axis=1) / 2
    power, _ = best = divmod(int(factors.argmax()), len(SIGNAL_TO_NOISE))
    shrunk = lapack.dposv(bordered[power, 1:, 1:] + np.eye(size) / priors[best], bordered[power, 0, 1:])[1]
    return TermEvidence(factors[best], priors[best] * scales[power] ** 2, scales[power] * shrunk)


def evidence_of_columns(columns: Floats, orders: Floats, target: Floats) -> TermEvidence:
    return evidence(columns.T @ columns, target @ columns, orders, target)
