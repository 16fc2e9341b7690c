"""No model's backtest may use anything later than a forecast's origin: not for bandwidths, scaling or grids."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tsdensity as tsd
from tests.every_model import MODELS
from tests.support import garch

pytestmark = [
    pytest.mark.parametrize("model", MODELS.values(), ids=list(MODELS)),
    pytest.mark.filterwarnings("ignore::tsdensity.SparseStateWarning"),
]


def known_until(last, model, x, settings):
    """All about the forecasts whose origin is `last` or earlier."""
    record = tsd.backtest(model, x, **settings)
    forecasts = record.forecasts.iloc[(record.origins <= last).to_numpy()]
    assert record.origins[forecasts.index[-1]] == last
    return np.column_stack([forecasts.to_frame([0.01, 0.5, 0.95]), forecasts.logpdf([-1, 0.3]), forecasts.crps(0.5)])


@pytest.mark.parametrize(
    ("last", "settings"),
    [
        (407, {"start": 394, "refit": 10}),
        (405, {"start": 394, "refit": 10, "window": 150}),
        (407, {"start": 406, "refit": None, "horizon": 2}),
        (407, {"start": 406, "refit": None, "horizon": 2, "cumulative": True}),
    ],
    ids=["within a block", "at a refit", "two steps", "cumulative"],
)
def test_later_values_change_no_forecast(model, last, settings):
    x = garch(411, seed=1)[0]
    x[[50, last - 2]] = np.nan
    changed = np.where(np.arange(len(x)) > last, 1e9 * (2 + np.sin(np.arange(len(x)))), x)
    found, expected = (known_until(last, model, values, settings) for values in (changed, x))
    assert_allclose(found[:, :-1], expected[:, :-1], rtol=1e-8, atol=1e-10)
    # The rows share the knots of the CRPS's quadrature.
    assert_allclose(found[:, -1], expected[:, -1], rtol=2e-4)
