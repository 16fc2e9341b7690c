"""An exponential in plain arithmetic. Unlike the library's, it lets a compiled loop use vector instructions."""

import numpy as np

from tsdensity._util.compiled import compiled

_F, _LAST_EXPONENT = np.float32, 30.0


@compiled
def single_decay(t: np.float32) -> np.float32:
    """exp(−t) for t ≥ 0 to five digits, as the 32nd power of a Taylor polynomial. It is 0 from t = 30 on."""
    s = (t if t < _F(_LAST_EXPONENT) else _F(0)) * _F(-1 / 32)
    p = _F(1) + s * (_F(1) + s * (_F(1 / 2) + s * (_F(1 / 6) + s * (_F(1 / 24) + s * (_F(1 / 120) + s * _F(1 / 720))))))
    for _ in range(5):
        p *= p
    return p if t < _F(_LAST_EXPONENT) else _F(0)
