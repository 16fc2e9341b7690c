import numpy as np
import pytest
from numpy.testing import assert_allclose

import tsdensity as tsd
from tests.support import garch

arch = pytest.importorskip("arch")
from tsdensity.adapters.arch import ArchModel  # noqa: E402

X = 0.05 + garch(900, seed=2)[0]
LEVELS = np.array([0.001, 0.025, 0.5, 0.99])
KEYWORDS = [
    {},
    {"o": 1, "dist": "skewt"},
    {"mean": "AR", "lags": [1, 3], "vol": "EGARCH", "o": 1, "dist": "t"},
    {"mean": "HAR", "lags": [1, 5], "power": 1.0, "dist": "ged", "hold_back": 9},
    {"mean": "Zero", "vol": "FIGARCH"},
]


@pytest.mark.parametrize("keywords", KEYWORDS, ids=str)
def test_a_backtest_is_archs_own_rolling_forecast(keywords):
    result = arch.arch_model(X[:800], **keywords).fit(disp="off")
    theirs = arch.arch_model(X, **keywords).fix(result.params).forecast(start=799)
    mean, std = theirs.mean.to_numpy()[:-1], theirs.variance.to_numpy()[:-1] ** 0.5
    dist = result.model.distribution
    shape = result.params[dist.parameter_names()].to_numpy()
    record = tsd.backtest(ArchModel(**keywords), X, start=800)
    assert_allclose(record.forecasts.quantile(LEVELS), mean + std * dist.ppf(LEVELS, shape), rtol=1e-8, atol=1e-10)
    assert_allclose(record.forecasts.std(), std[:, 0], rtol=1e-8)
    assert_allclose(record.forecasts.sf(record.observed), 1 - record.pit(), atol=1e-10)
    likelihood = dist.loglikelihood(shape, X[800:] - mean[:, 0], std[:, 0] ** 2, individual=True)
    assert_allclose(record.loss("log_score"), -likelihood, rtol=1e-8)
    tail = mean + std * dist.partial_moment(1, dist.ppf(0.025, shape), shape) / 0.025
    assert_allclose(record.forecasts.expected_shortfall(0.025), tail[:, 0], rtol=1e-6)


@pytest.mark.parametrize(("errors", "method"), [("parametric", "simulation"), ("bootstrap", "bootstrap")])
def test_ten_day_sums_match_archs_simulation(errors, method):
    model = arch.arch_model(X, o=1, dist="t")
    model.distribution = arch.univariate.StudentsT(seed=0)
    random = {"random_state": np.random.RandomState(0)} if method == "bootstrap" else {}
    paths = model.fit(disp="off").forecast(horizon=10, method=method, simulations=20_000, **random).simulations.values
    ours = ArchModel(errors, o=1, dist="t").fit(X).forecast(10, cumulative=True)
    levels = np.array([0.01, 0.1, 0.5, 0.9])
    for step in (0, 9):
        found = ours.iloc[step].cdf(np.quantile(paths[-1].cumsum(axis=1)[:, step], levels)).to_numpy()[0]
        # A bootstrap's single step is as rough as its 900 residuals, which ours smooths.
        assert (np.abs(found - levels) < 4 * np.sqrt(levels * (1 - levels) / 6_000)).all()


def test_fractions_and_percent_give_the_same_forecast():
    percent, fractions = (ArchModel(o=1).fit(X / unit).forecast(2).quantile(0.01) * unit for unit in (1, 100))
    assert_allclose(fractions, percent, rtol=1e-4)


@pytest.mark.parametrize("weights", [None, [1, 1]])
def test_it_joins_a_pool(weights):
    alone = ArchModel().fit(X).forecast(3).std()
    pooled = tsd.Pool([ArchModel(), tsd.FilteredDensity()], weights).fit(X).forecast(3).std()
    assert_allclose(pooled, alone, rtol=0.2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ArchModel(distribution="t"), "Unknown keyword 'distribution'"),
        (lambda: ArchModel("boot"), "parametric, bootstrap"),
        (lambda: ArchModel(dist="cauchy").fit(X), "arch refuses"),
        (lambda: ArchModel().fit(X[:4]), "too short"),
        (lambda: ArchModel().fit(X, exog=X**2), "Leave out exog"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(tsd.InputError, match=message):
        call()
