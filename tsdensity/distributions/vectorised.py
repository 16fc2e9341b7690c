"""exp and Φ as plain arithmetic. Unlike the library's, they let a loop use vector instructions."""

import math

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import erfcx

from tsdensity._util.compiled import compiled

LAST_EXPONENT = 300.0
"""exp(−x) counts as 0 beyond it, so that products with it do not underflow, which is slow."""
_F, _LAST_SINGLE_EXPONENT = np.float32, 30.0
_TAYLOR = tuple(1 / math.factorial(order) for order in range(11, 0, -1))
_PIVOT = 5.0
"""(pivot − u)/(pivot + u) takes the half-line to (−1, 1], where the Mills ratio is nearly a polynomial."""


def _scaled_mills(t: np.ndarray) -> np.ndarray:
    u = _PIVOT * (1 - t) / (1 + t)
    return erfcx(u / math.sqrt(2)) / 2 * (_PIVOT + u)


_MILLS = tuple(Chebyshev.interpolate(_scaled_mills, 21).convert(kind=Polynomial).coef[::-1].tolist())


@compiled
def decay(x: float) -> float:
    """exp(−x) for x ≥ 0, as the 1,024th power of a Taylor polynomial. It has 13 digits up to x = 100."""
    s, less_one = (x if x < LAST_EXPONENT else 0.0) * (-1 / 1024), 0.0
    for coefficient in _TAYLOR:
        less_one = (less_one + coefficient) * s
    for _ in range(4):
        less_one *= less_one + 2
    power = 1 + less_one
    for _ in range(6):
        power *= power
    return power if x < LAST_EXPONENT else 0.0


@compiled
def single_decay(t: np.float32) -> np.float32:
    """`decay` in single precision, to five digits. It is 0 from t = 30 on."""
    s = (t if t < _F(_LAST_SINGLE_EXPONENT) else _F(0)) * _F(-1 / 32)
    p = _F(1) + s * (_F(1) + s * (_F(1 / 2) + s * (_F(1 / 6) + s * (_F(1 / 24) + s * (_F(1 / 120) + s * _F(1 / 720))))))
    for _ in range(5):
        p *= p
    return p if t < _F(_LAST_SINGLE_EXPONENT) else _F(0)


@compiled
def mills(u: float) -> float:
    """Φ(−u) exp(u²/2) for finite u ≥ 0, to 13 digits."""
    inverse, total = 1 / (_PIVOT + u), 0.0
    t = (_PIVOT - u) * inverse
    for coefficient in _MILLS:
        total = total * t + coefficient
    return total * inverse
