import numpy as np
import pytest
from numpy.testing import assert_allclose

import tsdensity as tsd
from tests.support import autoregression
from tsdensity.distributions.bounds import Bounds
from tsdensity.kde.gridded import TransitionGrid

MODELS = {
    "plain": {},
    "sheared": {"shear": "auto"},
    "bounded": {"bounds": (0, None)},
}


def measured(settings, x):
    model = tsd.TransitionDensity(bandwidth=tsd.Bandwidth(0.15, 0.2), **settings)
    record = tsd.backtest(model, x, start=len(x) - 40)
    exact = [
        record.pit(),
        record.loss("log_score"),
        record.loss("crps"),
        *record.forecasts.quantile([0.01, 0.9]).T.values,
    ]
    return np.array(exact), model.fit(x).forecast(4).quantile([0.01, 0.5, 0.9])


@pytest.mark.filterwarnings("ignore::tsdensity.SparseStateWarning")
@pytest.mark.parametrize("name", MODELS)
def test_the_grid_gives_what_the_transitions_give(monkeypatch, name):
    x = np.abs(autoregression(3000)) if name == "bounded" else autoregression(3000)
    x[[500, -30, -20]] = np.nan, 9, x.max() + 1
    expected = measured(MODELS[name], x)
    monkeypatch.setattr("tsdensity.models.transition.fit._GRID_ROWS", 0)
    found = measured(MODELS[name], x)
    assert not np.array_equal(found[0], expected[0])
    assert_allclose(found[0], expected[0], rtol=1e-9, atol=1e-9)
    assert_allclose(found[1], expected[1], atol=1e-3)


def test_the_table_is_the_same_whatever_was_asked_before():
    x = autoregression(3000)
    estimator, states = tsd.TransitionDensity().fit(x).estimator, np.array([[0.3], [-1], [2]])
    seen, used = np.array([2999, 700, 2500]), TransitionGrid.of(estimator)
    for earlier in (100, 2999, 2100):
        used.proper(states[:1], Bounds(), np.array([earlier]))
    found, y = used.proper(states, Bounds(), seen)[0], np.linspace(-3, 3, 7)[None]
    assert np.array_equal(found.weights, TransitionGrid.of(estimator).proper(states, Bounds(), seen)[0].weights)
    assert_allclose(found.pdf(y), estimator.proper(states, Bounds(), seen).pdf(y), atol=1e-12)


def test_a_long_series_with_heavy_tails_gets_a_table_that_is_exact_where_nothing_is_borrowed():
    x = np.random.default_rng(0).standard_t(3, 300_000)
    estimator = tsd.TransitionDensity(bandwidth=tsd.Bandwidth(0.1, 0.2)).fit(x).estimator
    grid, states = TransitionGrid.of(estimator), np.array([[0.3], [-8], [x.max()]])
    assert grid.width > 1500
    y = np.linspace(-6, 6, 9)[None]
    found, borrows = grid.proper(states, Bounds(), np.full(3, len(x) - 1))
    assert borrows.tolist() == [False, False, True]
    assert_allclose(found.pdf(y)[:2], estimator.proper(states[:2], Bounds()).pdf(y), atol=1e-11)
