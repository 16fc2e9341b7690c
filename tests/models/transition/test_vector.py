import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from statsmodels.nonparametric.kernel_density import KDEMultivariateConditional

import tsdensity as tsd

A = np.array([[0.5, 0.2], [-0.3, 0.7]])
PROCESS = tsd.processes.VAR(A, [[1, 0.4], [0.4, 1]])
VARIANCE = PROCESS.autocovariances(1)[0]
SD = np.diag(VARIANCE) ** 0.5
FRAME = pd.DataFrame(PROCESS.simulate(20_000, rng=0), columns=["a", "b"])
FIT, SHORT = tsd.TransitionDensity().fit(FRAME), FRAME[:150]


@pytest.mark.parametrize("bandwidth", ["plugin", "cv_ml", tsd.Bandwidth([0.4, 0.6], [0.5, 0.7])])
def test_the_estimate_is_statsmodels(bandwidth):
    fit, x = tsd.TransitionDensity(bandwidth=bandwidth).fit(SHORT), SHORT.to_numpy()
    peer = KDEMultivariateConditional(x[1:], x[:-1], "cc", "cc", [*fit.bandwidth.a, *fit.bandwidth.b])
    y, z = np.random.default_rng(0).normal(size=(2, 20, 2))
    assert_allclose(fit.pdf(y, z), peer.pdf(y, z), rtol=1e-9)
    assert_allclose(fit.cdf(y, z), peer.cdf(y, z), rtol=1e-9)
    assert fit.pdf(y[:, None], z).shape == (20, 20)


def test_the_plug_in_rule_minimises_the_gaussian_error_at_the_mean():
    """The bias is that of convolving the fitted normal law, in standard units, and the variance is R⁴/(n h⁴ f(0))."""
    table = np.hstack([SHORT[1:], SHORT[:-1]])
    whole, y = np.corrcoef(table.T), np.dstack(np.meshgrid(*[np.linspace(-5, 5, 201)] * 2))
    slopes = whole[:2, 2:] @ np.linalg.inv(whole[2:, 2:])
    noise = whole[:2, :2] - slopes @ whole[2:, :2]
    smoothed, plain = (
        stats.multivariate_normal.pdf(y, cov=noise + t * (np.eye(2) + slopes @ slopes.T)) for t in (1e-5, 0)
    )
    squared_bias = np.sum(((smoothed - plain) / 1e-5) ** 2) * 0.05**2
    variance = (4 * np.pi) ** -2 / (len(table) * stats.multivariate_normal.pdf([0, 0], cov=whole[2:, 2:]))
    best = optimize.minimize_scalar(lambda h: h**4 * squared_bias + variance / h**4, bounds=(0.1, 2)).x
    chosen = tsd.TransitionDensity(bandwidth="plugin").fit(SHORT).bandwidth
    assert_allclose([*chosen.a, *chosen.b], best * table.std(axis=0, ddof=1), rtol=1e-3)


@pytest.mark.parametrize("loss", ["ml", "ls"])
def test_cross_validation_finds_the_minimum_of_the_naive_criterion(loss):
    x = SHORT.to_numpy()[:80]

    def kernel(values, widths):
        return stats.norm.pdf(values[:, None], values, widths).prod(axis=2)

    def criterion(widths):
        weights = kernel(x[:-1], widths[2:]) * (1 - np.eye(79))
        weights /= weights.sum(axis=1, keepdims=True)
        own = (weights * kernel(x[1:], widths[:2])).sum(axis=1)
        square = (weights @ kernel(x[1:], widths[:2] * 2**0.5) * weights).sum(axis=1)
        return -np.log(own).sum() if loss == "ml" else np.mean(square - 2 * own)

    fit = tsd.TransitionDensity(bandwidth=tsd.CrossValidation(loss, gap=0, trim=0)).fit(x)
    found = np.array([*fit.bandwidth.a, *fit.bandwidth.b])
    assert fit.selection.criterion == pytest.approx(criterion(found))
    assert all(criterion(found * np.exp(step)) > criterion(found) for step in 0.2 * np.vstack([np.eye(4), -np.eye(4)]))


@pytest.mark.parametrize("horizon", [1, 4])
def test_later_steps_have_the_closed_form(horizon):
    power, z = np.linalg.matrix_power(A, horizon), np.array([1, -0.5])
    law, covariance = FIT.given(z, horizon), VARIANCE - power @ VARIANCE @ power.T
    assert_allclose(law.mean().iloc[0] / SD, power @ z / SD, atol=0.05)
    assert_allclose(law.covariance() / np.outer(SD, SD), covariance / np.outer(SD, SD), atol=0.05)


def test_a_shock_feeds_back():
    response = FIT.impulse_response({"a": 1}, 6, start=[0, 0]).to_frame()["mean"].unstack(0)
    assert_allclose(response / SD, [np.linalg.matrix_power(A, h)[:, 0] / SD for h in range(1, 7)], atol=0.05)


@pytest.mark.parametrize("n", [500, 20_000])
def test_the_stationary_law_has_the_samples_covariance(n):
    law = tsd.TransitionDensity().fit(FRAME[:n]).stationary()
    assert_allclose(law.covariance() / np.outer(SD, SD), FRAME[:n].cov() / np.outer(SD, SD), atol=0.04)


def test_a_tight_spread_stays_tight():
    level, gap = tsd.processes.AR(0.95).simulate(2000, rng=0), tsd.processes.AR(0.5, 0.05).simulate(2000, rng=1)
    forecast = tsd.TransitionDensity().fit(pd.DataFrame({"a": level, "b": level + gap})).forecast(10)
    assert forecast.portfolio({"a": -1, "b": 1}).std().iloc[-1] == pytest.approx(gap.std(), rel=0.1)


def test_bounds_hold_for_every_column():
    fit = tsd.TransitionDensity(bounds=(0, None), lags=2).fit(SHORT.abs())
    assert fit.simulate(3, rng=0).min(axis=None) >= 0
    assert (fit.forecast(2)["a"].cdf(0) == 0).all()
    assert fit.cdf([np.inf, np.inf], [1, 1, 1, 1]) == pytest.approx(1)


def test_appending_and_saving(tmp_path):
    frame = SHORT.set_axis(pd.period_range("1980", periods=150, freq="Q"))
    fit = tsd.TransitionDensity().fit(frame[:140]).append(frame[140:] + 1).append(frame[140:], revise=True)
    assert_allclose(fit.history.values, frame)
    fit.save(tmp_path / "fit.tsd")
    again = tsd.load(tmp_path / "fit.tsd")
    assert (again.nobs, str(again.forecast(2).index[-1])) == (149, "2017Q4")
    pd.testing.assert_frame_equal(again.forecast(2).to_frame(), fit.forecast(2).to_frame())


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: FIT.pdf([0, 0, 0], [0, 0]), "last axis of y"),
        (lambda: FIT.append([np.nan, 0]).impulse_response({"a": 1}), "missing"),
        (lambda: tsd.TransitionDensity().fit(SHORT.reset_index()), "set_index"),
        (lambda: FIT.impulse_response({"c": 1}), "no column 'c'"),
        (lambda: tsd.TransitionDensity(bandwidth="pilot").fit(SHORT), "For a vector"),
        (lambda: tsd.TransitionDensity().fit(SHORT.assign(b=1.0)), "constant"),
        (lambda: tsd.TransitionDensity().fit(SHORT, exog=SHORT), "no regressors"),
        (lambda: tsd.TransitionDensity(shear="auto").fit(FRAME[:900].cumsum()).stationary(), "no stationary law"),
    ],
)
def test_bad_requests_name_their_cause(call, cause):
    with pytest.raises(tsd.InputError, match=cause):
        call()
