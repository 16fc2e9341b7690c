import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import tsdensity as tsd
from tests.support import autoregression
from tsdensity.evaluation.short_forms import Abridged, abridge, short_forms


def full_forecasts(**options):
    return tsd.TransitionDensity(**options).fit(10 + autoregression(1000)).forecast_from(np.arange(990, 1000))


@pytest.mark.parametrize("options", [{}, {"shear": "auto"}, {"bounds": (0, None)}])
def test_short_forms_keep_their_relative_precision_in_the_far_tails(options):
    full = full_forecasts(**options)
    short = abridge(full, short_forms(full, 10))
    assert sum(len(rows) for rows, block in short.blocks() if isinstance(block, Abridged)) >= 5
    for method in ("logpdf", "cdf", "sf", "shortfall", "crps"):
        for y in np.linspace(1, 19, 19).reshape(-1, 1, 1):
            assert_allclose(getattr(short, method)(y), getattr(full, method)(y), rtol=1e-8)
    for p in np.reshape([1e-30, 1e-8, 1e-5, 0.3, 1 - 1e-12], (-1, 1, 1)):
        assert_allclose(short.expected_shortfall(p), full.expected_shortfall(p), rtol=1e-8)
    brief, whole = (tsd.Predictive(rows, pd.RangeIndex(10)) for rows in (short, full))
    assert_allclose(brief.to_frame(), whole.to_frame(), rtol=1e-9)
    assert_allclose(brief.iloc[:2].hdr(), whole.iloc[:2].hdr(), rtol=1e-5)
    assert_allclose(brief.sample(4000, rng=0).mean(axis=1), whole.mean(), atol=0.08)


def test_nothing_is_kept_that_is_not_small():
    assert short_forms(full_forecasts(kernel="biweight"), 100_000) == []
    assert short_forms(full_forecasts(), 10_000_000) == []


@pytest.mark.parametrize("x", [autoregression(200), np.maximum(autoregression(200), 0).round()], ids=["real", "counts"])
def test_small_rows_are_built_once(x, monkeypatch):
    record, fit = tsd.backtest(tsd.FilteredDensity(), x, start=150), tsd.FilteredDensity().fit(x[:150])
    expected = fit.append(x[150:]).forecast_from(np.arange(149, 199)).crps(x[150:, None])[:, 0]
    monkeypatch.setattr(tsd.Fit, "forecast_from", None)
    assert_allclose(record.loss("crps"), expected)
