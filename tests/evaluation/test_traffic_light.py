import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

import tsdensity as tsd
from tests.evaluation.cases import noise


def sums(n, seed=0):
    return np.convolve(noise(n + 9, seed), np.ones(10), "valid") / np.sqrt(10)


@pytest.mark.parametrize(
    ("count", "horizon", "zone"),
    [(4, 1, "undefined"), (249, 1, "undefined"), (250, 1, "green"), (250, 10, "undefined"), (1500, 10, "green")],
)
def test_green_needs_as_much_evidence_as_basels_year(count, horizon, zone):
    assert tsd.traffic_light(np.zeros(count), -2.33, horizon=horizon).zone == zone


@pytest.mark.parametrize("end", range(34, 44))
def test_a_run_of_hits_shows_whichever_day_the_record_ends(end):
    y = np.where((np.arange(43) >= 18) & (np.arange(43) < 23), -3, 0)
    assert tsd.traffic_light(y[:end], -2.33, horizon=10)[:3] == ("yellow", 5, end)


def test_the_probability_allows_for_overlap():
    y = signal.lfilter(np.ones(10) / np.sqrt(10), 1, np.random.default_rng(0).standard_normal((3000, 1009)))[:, 9:]
    counts = (y < stats.norm.ppf(0.01)).sum(axis=1)
    for hits in (10, 16, 22, 30):
        light = tsd.traffic_light(np.where(np.arange(1000) < hits, -3, 0), -2.33, horizon=10)
        assert light.probability == pytest.approx(np.mean(counts <= hits), abs=0.1 * (1 - light.probability) + 0.01)


@pytest.mark.parametrize(("horizon", "y"), [(1, 1.2 * noise(400)), (10, 1.3 * sums(400))])
def test_the_rolling_light_is_that_of_each_shorter_record(horizon, y):
    forecasts = tsd.Predictive.from_scipy(stats.norm(), pd.date_range("2020", periods=400))
    record = tsd.Backtest.from_forecasts(forecasts, y, horizon)
    lights = record.rolling_traffic_light(0.05, days=30)
    assert lights["hits"].tolist() == record.hits(0.05).rolling(30 * horizon, min_periods=1).sum().tolist()
    ends = [1, 2, 29, 150, 400]
    expected = pd.DataFrame([tsd.traffic_light(y[:end], stats.norm.ppf(0.05), 0.05, horizon, 30) for end in ends])
    pd.testing.assert_frame_equal(lights.iloc[np.subtract(ends, 1)].reset_index(drop=True), expected)
