"""These need the extra `chronos`, and download a model of 35 MB once."""

import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import tsdensity as tsd
from tsdensity.adapters.chronos import Chronos
from tsdensity.models.pretrained.network import Network

NAME = "amazon/chronos-bolt-tiny"
X = tsd.datasets.load("elnino")[-240:]


@pytest.fixture(scope="module")
def pipeline():
    return pytest.importorskip("chronos").BaseChronosPipeline.from_pretrained(NAME)


def test_without_the_extra_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "chronos", None)
    with pytest.raises(tsd.InputError, match=r"tsdensity\[chronos\]"):
        tsd.AutoDensity(pretrained="some/model").fit(X)


def test_without_the_weights_the_error_says_what_to_give(pipeline, tmp_path):
    with pytest.raises(tsd.InputError, match=r"model\.safetensors"):
        Chronos(tmp_path).fit(X)


def test_its_quantiles_are_the_models_own(pipeline):
    import torch

    expected = pipeline.predict(torch.tensor(X.to_numpy(), dtype=torch.float32), 6)[0].numpy().T
    assert_allclose(Chronos(NAME).fit(X).forecast(6).quantile(pipeline.quantiles), expected, atol=0.05 * X.std())


def test_it_has_paths_a_density_and_a_shortfall(pipeline):
    fit = Chronos(NAME).fit(X)
    forecast, paths = fit.forecast(4), fit.simulate(4, 2000, rng=0)
    assert_allclose(paths.median(axis=1), forecast.median(), atol=0.1)
    assert np.corrcoef(paths.iloc[2], paths.iloc[3])[0, 1] > 0.3
    assert np.isfinite(forecast.logpdf(X.min())).all()
    assert (forecast.expected_shortfall(0.05) < forecast.quantile(0.05)).all()


def test_it_takes_a_known_regressor(pipeline):
    rng = np.random.default_rng(0)
    offer = pd.Series(rng.random(406) < 0.3, pd.date_range("2023", periods=406), name="offer")
    means = 50 + 20 * offer
    fit = Chronos(NAME).fit((means + rng.normal(0, 1, 406))[:400], known_exog=offer)
    assert_allclose(fit.forecast(6).median(), means[400:], atol=4)


def test_a_saved_default_holds_the_name_and_no_weights(pipeline, tmp_path):
    fit = tsd.AutoDensity(pretrained=NAME).fit(X[-60:])
    fit.save(tmp_path / "fit.tsd")
    assert (tmp_path / "fit.tsd").stat().st_size < 2e6
    assert_frame_equal(tsd.load(tmp_path / "fit.tsd").forecast(3).to_frame(), fit.forecast(3).to_frame())
    parts = [model.fit(X[-60:]).forecast().median().item() for model in (tsd.AutoDensity(), Chronos(NAME))]
    assert fit.forecast().median().item() == pytest.approx(np.mean(parts), abs=0.01)


def test_panels_and_backtests_call_it_in_batches(pipeline, monkeypatch):
    sizes, ask = [], Network.quantiles
    monkeypatch.setattr(Network, "quantiles", lambda self, *given: sizes.append(len(given[0])) or ask(self, *given))
    tsd.forecast_panel({shift: X[shift:] for shift in range(5)}, 3, Chronos(NAME))
    record = tsd.backtest(Chronos(NAME), X, start=230, horizon=2)
    assert [size for size in sizes if size > 1] == [5, 9]
    assert len(sizes) <= 3
    alone = Chronos(NAME).fit(X[:230]).forecast(2).median().iloc[-1]
    assert record.forecasts.median().iloc[0] == pytest.approx(alone, abs=1e-3)
