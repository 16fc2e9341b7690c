"""The weights of a linear pool, from its members' cross-validated forecasts."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls
from scipy.special import softmax

from tsdensity._util.arrays import Floats
from tsdensity.distributions.distribution import Distribution

_EM_STEPS = 100
_EDGES = 0.5 * np.sinh(np.linspace(-3, 3, 17))
_RIDGE_ROWS = 50
"""With about this many forecasts, the data and equal weights have the same say."""

_NEGLIGIBLE = 0.02
_HOPELESS = 0.25
"""A member this far behind in log score, and of no use to it, is not worth the cost of its CRPS."""


def by_likelihood(log_densities: Floats, importance: Floats) -> Floats:
    """The weights that maximise the pool's log score, by EM. `log_densities` is (members, rows)."""
    relative, weights = softmax(log_densities, axis=0), np.full(len(log_densities), 1 / len(log_densities))
    for _ in range(_EM_STEPS):
        weights = weights * ((relative / (weights @ relative + 1e-300)) @ importance)
        weights /= weights.sum()
    return weights


def by_crps(forecasts: Sequence[Distribution], observed: Floats, guide: Distribution, importance: Floats) -> Floats:
    """The weights that minimise the pool's CRPS, which is quadratic in them. `guide` places the quadrature."""
    spread = np.sqrt(guide.var())
    edges = guide.mean() + spread * _EDGES
    middles, widths = (edges[:, 1:] + edges[:, :-1]) / 2, np.diff(edges)
    passed = np.clip((edges[:, 1:] - observed) / widths, 0, 1)
    # Halfway between plain and standardised CRPS, so that a few wild days neither rule nor vanish.
    root = np.sqrt(widths / np.sqrt(spread) * importance[:, None])
    errors = np.column_stack([((forecast.cdf(middles) - passed) * root).ravel() for forecast in forecasts])
    errors /= np.linalg.norm(errors, axis=0).min() + 1e-300
    # The ridge splits the weight between members that the sample cannot tell apart.
    system = np.vstack([errors, _RIDGE_ROWS / len(observed) * np.eye(len(forecasts)), np.ones(len(forecasts))])
    weights = nnls(system, np.append(np.zeros(len(system) - 1), 1))[0]
    return weights / weights.sum()


def pool_weights(forecasts: Sequence[Distribution], observed: Floats, importance: Floats) -> Floats:
    """The mean of the weights that suit the log score and the CRPS, without the negligible ones."""
    log_densities = np.array([forecast.logpdf(observed)[:, 0] for forecast in forecasts])
    likeliest = by_likelihood(log_densities, importance)
    scores = np.average(np.maximum(log_densities - log_densities.max(axis=0), -10), axis=1, weights=importance)
    hopeful = np.flatnonzero((likeliest > _NEGLIGIBLE) | (scores > scores.max() - _HOPELESS)).tolist()
    weights = likeliest / 2
    weights[hopeful] += (
        by_crps([forecasts[k] for k in hopeful], observed, forecasts[int(likeliest.argmax())], importance) / 2
    )
    weights = np.maximum(weights - min(_NEGLIGIBLE, weights.max() / 2), 0)
    return weights / weights.sum()
