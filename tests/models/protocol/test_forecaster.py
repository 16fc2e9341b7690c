"""Every kind of model answers the one protocol, and its answers agree with one another."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import tsdensity as tsd
from tests.own_models import RunningMean
from tests.support import autoregression
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.quantile_table import LEVELS
from tsdensity.models.protocol.estimated import estimate_member, fit_model
from tsdensity.models.protocol.forecaster import stratified_scores
from tsdensity.models.protocol.prepared import Prepared
from tsdensity.series.history import as_history

HISTORY = as_history(autoregression(260, 0.7))
SAMPLE = HISTORY.window(0, 200)
MODELS = {
    "member": tsd.FilteredDensity(),
    "direct": tsd.DirectDensity(),
    "baseline": tsd.GaussianAR(),
    "own": RunningMean(),
    "mixture": tsd.Pool([tsd.LevelDensity(), tsd.GaussianAR()], weights=[1, 1]),
    "nested": tsd.Pool([tsd.Pool([tsd.LevelDensity(), tsd.ShearedDensity()]), RunningMean()]),
}
CENTRAL = (LEVELS > 0.05) & (LEVELS < 0.95)


@pytest.fixture(scope="module", params=MODELS)
def case(request):
    series = Prepared.of(SAMPLE, Bounds())
    return MODELS[request.param], estimate_member(MODELS[request.param], series), series


def test_many_origins_and_steps_in_one_call_are_the_fits_own_forecasts(case):
    model, forecaster, series = case
    origins, steps = np.array([250, 199, 220, 220]), np.array([3, 1, 5, 1])
    found = forecaster.tables(series.along(HISTORY), origins, steps).quantiles
    for row, origin, step in zip(found, origins, steps, strict=True):
        fit = fit_model(model, SAMPLE)
        fit = fit.append(HISTORY.to_series()[200 : origin + 1]) or fit
        assert_allclose(row[CENTRAL], fit.forecast(step).quantile(LEVELS[CENTRAL]).iloc[-1], atol=0.08)


def test_driven_paths_rise_with_their_scores_and_have_the_forecasts_distribution(case):
    _, forecaster, series = case
    scores = np.random.default_rng(0).standard_normal((4, 5000))  # for the parameters, and then each step
    paths = np.array(list(forecaster.paths(series, 3, 5000, np.random.default_rng(1), iter(scores))))
    assert stats.spearmanr(scores[1], paths[0]).statistic > 0.9
    levels = forecaster.forecasts(series, series.last_row, np.array([3])).cdf(paths[2:])[0]
    assert stats.kstest(levels, "uniform").statistic < 0.035


def test_a_pool_of_pools_shows_its_members_findings():
    x = autoregression(200, 0.5)
    x[120] += 30
    fit = tsd.Pool([tsd.AutoDensity(), RunningMean()]).fit(x)
    assert fit.events()["event"].to_dict() == {120: "one-off value"}
    assert list(fit.weights.index) == ["AutoDensity", "RunningMean"]


def test_every_order_of_the_scores_is_equally_likely():
    scores = stratified_scores(4, np.random.default_rng(0))
    counts = np.unique([next(scores).argsort() for _ in range(6000)], axis=0, return_counts=True)[1]
    assert len(counts) == 24
    assert stats.chisquare(counts).pvalue > 0.001
