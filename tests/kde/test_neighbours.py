import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import tsdensity as tsd
from tests.support import autoregression, naive_weights, pairs


@pytest.mark.parametrize("method", ["nw", "ll"])
def test_the_bandwidth_is_the_distance_to_the_kth_neighbour(method):
    x, state = autoregression(200), np.array([0.3, 1.5])
    (y, z), model = (
        pairs(x, [1, 2]),
        tsd.TransitionDensity(2, method=method, bandwidth=tsd.Bandwidth(0.4, neighbours=30)),
    )
    weights = naive_weights(state, z, np.sort(np.abs(z - state), axis=0)[29], method=method)
    assert model.fit(x).pdf(0.2, state) == pytest.approx(weights @ stats.norm(y, 0.4).pdf(0.2), rel=1e-9)


def test_no_state_is_sparse_and_no_forecast_looks_ahead():
    x, model = autoregression(300), tsd.TransitionDensity(bandwidth=tsd.Bandwidth(0.4, neighbours=20))
    assert np.isfinite(model.fit(x).given(50).mean()).all()
    assert_allclose(model.fit(x).forecast_from(np.array([99, 200])).mean()[0], model.fit(x[:100]).forecast().mean())


def test_more_neighbours_are_chosen_where_the_state_matters_less():
    model = tsd.TransitionDensity(bandwidth="neighbours")
    strong, none = (model.fit(autoregression(300, rho)).bandwidth.neighbours for rho in (0.95, 0))
    assert 3 * strong < none
    with pytest.raises(tsd.InputError, match="too few"):
        tsd.TransitionDensity(bandwidth=tsd.NearestNeighbours(500)).fit(autoregression(100))
