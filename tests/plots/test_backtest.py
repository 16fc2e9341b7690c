import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.stats import binom

import tsdensity as tsd
from tests.plots.drawn import AWKWARD, artist, band, entries, line
from tests.support import autoregression

X = pd.Series(autoregression(300), name=AWKWARD)
GAPPED = X.mask(X.index.isin([200, 201, 250]))
RECORD = tsd.backtest(tsd.GaussianAR(1), X, start=100)


def test_the_histogram_counts_the_pits(ax):
    RECORD.plot_pit(ax, bins=4)
    assert_allclose([bar.get_height() for bar in ax.patches], np.bincount((4 * RECORD.pit()).astype(int)) / 50)
    limits = [segment[0, 1] for segment in artist(ax, "95% by chance").get_segments()]
    assert_allclose(limits, binom.ppf([0.025, 0.975], 200, 0.25) / 50)


def test_autocorrelations_pair_scores_by_time_across_gaps(ax):
    record = tsd.backtest(tsd.HistoricalSimulation(), GAPPED, start=100)
    record.plot_autocorrelations(ax, lags=3)
    for name, power in (("Normal scores", 1), ("Their squares", 2)):
        values = record.normal_scores().reindex(X.index) ** power
        values -= values.mean()
        expected = [(values * values.shift(lag)).sum() / (values**2).sum() for lag in (1, 2, 3)]
        assert_allclose(line(ax, name)[1], expected)


def test_the_range_of_chance_allows_for_overlap(ax):
    tsd.backtest(tsd.GaussianAR(1), X, start=100, horizon=3).plot_autocorrelations(ax)
    x, _, upper = band(ax, "95% by chance")
    assert x[0] == 2.5
    assert upper[0] > 1.2 * 1.96 / np.sqrt(198)


@pytest.mark.parametrize(("level", "sign"), [(0.1, 1), (0.9, -1)])
def test_hits_are_the_outcomes_beyond_the_line(ax, level, sign):
    record = tsd.backtest(tsd.GaussianAR(1), GAPPED, start=100)
    record.plot_risk(ax, level)
    risk = record.forecasts.quantile(level).reindex(X.index[100:])
    assert_allclose(line(ax, "Value at risk"), [risk.index, risk], rtol=1e-6)
    hits = X[100:][sign * X[100:] < sign * risk]
    assert_allclose(line(ax, "Hit"), [hits.index, hits])
    assert f"{len(hits)} hits, against {len(record) / 10:.1f} expected" in ax.get_title()


def test_score_differences_sum_over_the_shared_targets(ax):
    rival = tsd.backtest(tsd.HistoricalSimulation(), X, start=150)
    tsd.plots.plot_score_differences({AWKWARD: rival, "ar": RECORD}, ax)
    total = (rival.loss("crps") - RECORD.loss("crps")).dropna().cumsum()
    assert_allclose(ax.lines[0].get_data(), [total.index, total])
    assert entries(ax) == [AWKWARD]
    assert ax.get_title().startswith("Lead of ar ")
    with pytest.raises(tsd.InputError, match="two backtests"):
        tsd.plots.plot_score_differences({"ar": RECORD})


@pytest.mark.filterwarnings("ignore::tsdensity.SparseStateWarning")
def test_a_line_ends_at_an_infinite_loss_and_says_so(ax):
    x = X.mask(X.index == 290, 40)
    models = {"box": tsd.TransitionDensity(kernel="uniform", bandwidth=tsd.Bandwidth(3)), "ar": tsd.GaussianAR(1)}
    tsd.plots.plot_score_differences({k: tsd.backtest(m, x, start=280) for k, m in models.items()}, ax, "log_score")
    assert entries(ax) == ["box (infinite at 290)"]
    assert np.isfinite(ax.lines[0].get_ydata()).sum() == 10


@pytest.mark.parametrize("start", [100, 298, 299])
def test_the_overview_draws_however_few_the_forecasts(start):
    figure = tsd.backtest(tsd.GaussianAR(1), X, start=start).plot(Figure(layout="constrained"))
    figure.draw_without_rendering()
    assert len(figure.axes) == 3


def test_the_traffic_light_and_the_risk_follow_spaced_origins():
    record = tsd.backtest(tsd.RiskMetrics(), X, start=100, step=3)
    ax = record.plot_traffic_light(Figure().subplots(), level=0.1, days=30)
    assert ax.lines[0].get_ydata().tolist() == record.hits(0.1).rolling(30, min_periods=1).sum().tolist()
    assert record.plot_risk(Figure().subplots()).lines[0].get_ydata().tolist() == record.observed.tolist()
