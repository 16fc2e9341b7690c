import numpy as np
import pytest
import scoringrules
from numpy.testing import assert_allclose
from scipy import integrate, stats

import tsdensity as tsd
from tests.evaluation.cases import Fixed, noise
from tests.support import autoregression, naive_weights

Y = noise(200)


def test_crps_and_log_score_match_scoringrules_on_gaussian_mixtures():
    x, a, b = autoregression(420), 0.3, 0.4
    losses = tsd.backtest(tsd.TransitionDensity(bandwidth=tsd.Bandwidth(a, b)), x, start=410).losses()
    for t in range(410, 420):
        mixture = x[1:t], np.full(t - 1, a), naive_weights(x[t - 1 : t], x[: t - 1, None], b)
        assert losses.loc[t, "crps"] == pytest.approx(scoringrules.crps_mixnorm(x[t], *mixture), rel=1e-9)
        assert losses.loc[t, "log_score"] == pytest.approx(scoringrules.logs_mixnorm(x[t], *mixture), rel=1e-9)


def test_pinball_and_interval_scores_match_scoringrules():
    assert_allclose(tsd.pinball_loss(Y, -1, 0.1), scoringrules.quantile_score(Y, -1.0, 0.1))
    assert_allclose(tsd.interval_score(Y, -1, 0.5, 0.8), scoringrules.interval_score(Y, -1.0, 0.5, 0.2))


@pytest.mark.parametrize(
    ("name", "weight"),
    [
        ("crps_lower", lambda p: (1 - p) ** 2),
        ("crps_upper", lambda p: p**2),
        ("crps_tails", lambda p: (2 * p - 1) ** 2),
    ],
)
def test_tail_weighted_crps_is_its_integral(name, weight):
    def integral(y):
        def integrand(q):
            p = stats.norm.cdf(q)
            return 2 * weight(p) * (p - (y < q)) * (y - q) * stats.norm.pdf(q)

        return integrate.quad(integrand, -10, 10, points=[y])[0]

    outcomes = [-5, -1.7, 0, 0.4, 2.5]
    losses = tsd.backtest(Fixed(), [0, 0, *outcomes], start=2).loss(name)
    assert_allclose(losses, [integral(y) for y in outcomes], rtol=5e-3)


def test_the_fissler_ziegel_loss_is_least_at_the_truth():
    y = stats.norm.ppf((np.arange(100_000) + 0.5) / 100_000)
    q = stats.norm.ppf(0.05)
    e = -stats.norm.pdf(q) / 0.05
    best = tsd.fissler_ziegel_loss(y, q, e, 0.05).mean()
    assert best == pytest.approx(np.log(-e), abs=1e-4)
    for more_q, more_e in [(0.05, 0), (-0.05, 0), (0, 0.05), (0, -0.05)]:
        assert tsd.fissler_ziegel_loss(y, q + more_q, e + more_e, 0.05).mean() > best
    assert_allclose(tsd.fissler_ziegel_loss(-Y, -q, -e, 0.95), tsd.fissler_ziegel_loss(Y, q, e, 0.05))
    assert np.isnan(tsd.fissler_ziegel_loss([1], 2, 1, 0.05)).all()


@pytest.mark.parametrize("level", [0.025, 0.975])
def test_a_backtest_scores_its_own_quantiles(level):
    losses, y = tsd.backtest(Fixed(std=2), Y, start=2).losses(level, 0.5), Y[2:]
    q, half = 2 * stats.norm.ppf(level), 2 * stats.norm.ppf(0.75)
    shortfall = np.sign(q) * 2 * stats.norm.pdf(q / 2) / 0.025
    assert_allclose(losses["pinball"], scoringrules.quantile_score(y, q, level))
    assert_allclose(losses["fissler_ziegel"], tsd.fissler_ziegel_loss(y, q, shortfall, level))
    assert_allclose(losses["interval_score"], scoringrules.interval_score(y, -half, half, 0.5))
    assert_allclose(losses["coverage"], np.abs(y) < half)


def test_a_reversed_interval_is_refused():
    with pytest.raises(tsd.InputError, match="lower is above upper"):
        tsd.interval_score([0], 1, -1)
