import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import tsdensity as tsd

ZERO = tsd.JointDensity(tsd.AutoDensity(mean="zero"))
SPREAD = {"a": 1, "b": -1}


def normal(rows, columns=2, seed=0):
    return np.random.default_rng(seed).standard_normal((columns, rows))


def table(*columns):
    return pd.DataFrame(dict(zip("abcdefgh", columns, strict=False)))


def tied_levels(rows=900, rho=0.8):
    """A random walk, and the same plus an AR(1) whose innovations have a standard deviation of 0.3."""
    common, own = normal(rows)
    return table(common.cumsum() + lfilter([0.3], [1, -rho], own), common.cumsum())


def led(rows=1200):
    leader, own = normal(rows)
    return table(leader, 0.6 * np.append(0, leader[:-1]) + 0.5 * own)


def test_the_gap_between_related_levels_stays_as_narrow_as_it_is():
    fit = tsd.JointDensity().fit(tied_levels())
    spread = fit.forecast(60, steps=[60]).portfolio(SPREAD)
    assert spread.std().iloc[0] == pytest.approx(0.3 / np.sqrt(1 - 0.8**2), rel=0.2)
    assert "The gap between a and b tends to close." in str(fit.summary())


def test_a_hedge_of_returns_closes_without_a_drift():
    levels = tied_levels(1500)
    hedge = ZERO.fit(levels.diff()[1:]).forecast(60, cumulative=True).portfolio(SPREAD)
    gap = levels["a"] - levels["b"]
    assert hedge.std().iloc[-1] == pytest.approx(0.5, rel=0.2)
    assert hedge.mean().iloc[-1] == pytest.approx(-gap.iloc[-1], abs=0.15)


def test_a_follower_answers_its_leader_at_once_and_along_paths():
    fit = tsd.JointDensity().fit(led()).append({"a": 2.0, "b": 0.0})
    forecast = fit.forecast(2)
    assert_allclose(forecast["b"].mean(), [1.2, 0], atol=0.12)
    assert_allclose(forecast["b"].std(), [0.5, np.hypot(0.6, 0.5)], rtol=0.12)
    assert "b follows a by 1 step" in str(fit.summary())


def test_markets_that_close_at_different_hours_are_correlated_over_several_days():
    early, late, own_a, own_b = normal(2000, 4)
    frame = table(early + late + own_a, early + np.append(0, late[:-1]) + own_b)
    correlation = ZERO.fit(frame).forecast(20, cumulative=True).correlation()
    # By the day it is 1/3.
    assert correlation.loc["a", "b"] == pytest.approx((20 + 19) / 60, abs=0.07)


@pytest.mark.parametrize(("is_level", "rows"), [(True, 600), (False, 600), (False, 1500)])
def test_no_tie_is_invented_between_correlated_random_walks(is_level, rows):
    ratios = []
    for seed in range(5):
        common, *own = normal(rows, 3, seed)
        changes = table(*(np.sqrt(0.7) * common + np.sqrt(0.3) * each for each in own))
        fit = tsd.JointDensity().fit(changes.cumsum() if is_level else changes)
        assert not fit.ties.followers
        assert not any(gap.closes for gap in fit.ties.gaps)
        spread = fit.forecast(120, not is_level, steps=[120]).portfolio(SPREAD)
        ratios.append(spread.std().iloc[0] / np.sqrt(120 * 0.6))
    assert np.mean(ratios) == pytest.approx(1, abs=0.17)


def test_doubt_about_means_cancels_in_a_hedge():
    common, *own = normal(150, 3)
    model = tsd.JointDensity(tsd.AutoDensity(mean="constant"), ties=False)
    forecast = model.fit(table(*(common + 0.2 * each for each in own))).forecast(150, cumulative=True, steps=[150])
    # The errors of the two means, if they were apart, would give 17.
    assert forecast.portfolio(SPREAD).std().iloc[0] == pytest.approx(np.sqrt(2 * 150 * 0.08), rel=0.35)


def test_volatility_answers_the_market():
    shocks, variance, moves = normal(2000, 6), 1.0, []
    for shock in shocks[0]:
        moves.append(np.sqrt(variance) * shock)
        variance = 0.03 + 0.85 * variance + 0.12 * moves[-1] ** 2
    fit = ZERO.fit(table(*(moves + own for own in shocks[1:])))
    # The first series does not move in either case.
    calm, wild = (fit.append(np.outer([1, -1, 1], [0, size, size, size, size])).forecast() for size in (0.3, 5))
    assert wild["a"].std().iloc[0] > 1.1 * calm["a"].std().iloc[0]


def test_margins_take_regressors_and_ties_survive_saving(tmp_path):
    frame, driver = led(500), pd.Series(normal(503, 1, seed=1)[0], name="driver")
    frame["c"] = 3 * driver[:500] + 0.3 * normal(500, 1, seed=2)[0]
    fit = tsd.JointDensity().fit(frame[:-1], known_exog={"c": driver}).append(frame[-1:])
    assert_allclose(fit.forecast(3)["c"].mean(), 3 * driver[500:], atol=0.4)
    fit.save(tmp_path / "fit.tsd")
    assert_array_equal(tsd.load(tmp_path / "fit.tsd").forecast(3).draws, fit.forecast(3).draws)


def test_some_steps_are_those_of_the_whole_forecast():
    fit = ZERO.fit(led(400))
    whole, some = fit.forecast(12, True), fit.forecast(12, True, steps=[12, 3])
    assert_array_equal(some.draws, whole.draws[[2, 11]])
    assert list(some.index) == [402, 411]
    with pytest.raises(tsd.InputError, match="Ask for fewer"):
        fit.simulate(5000, 10_000_000)


def test_a_gap_keeps_the_effects_of_regressors(tmp_path):
    common, driver, own = normal(602, 3)
    driver[599:] = 2
    frame = table(common.cumsum() + np.append(0, driver[:-1]) + 0.2 * own, common.cumsum())[:600]
    past, ahead = pd.Series(driver, name="x"), pd.Series(np.append(0, driver[:-1]), name="x")
    for options, more in [({"exog": {"a": past[:599]}}, {"exog": {"a": 2.0}}), ({"known_exog": ahead[:600]}, {})]:
        fit = tsd.JointDensity().fit(frame[:-1], **options).append(frame[-1:], **more)
        fit.save(tmp_path / "fit.tsd")
        future = {} if more else {"known_exog": ahead[600:]}
        spread = tsd.load(tmp_path / "fit.tsd").forecast(2, **future).portfolio(SPREAD).iloc[0]
        assert fit.ties.gaps
        assert_allclose([spread.mean().item(), spread.std().item()], [2, 0.2], atol=0.15)


def test_a_series_that_is_late_catches_up_with_its_partner():
    frame = tied_levels()
    news = frame["a"].iloc[-1] + 3
    forecast = tsd.JointDensity().fit(frame).append({"a": news, "b": np.nan}).forecast()
    assert_allclose([forecast[name].mean().item() for name in "ab"], news, atol=0.7)


def test_holidays_neither_open_a_gap_nor_widen_a_hedge():
    levels = tied_levels(1000)
    fit = ZERO.fit(levels.diff()[1:])
    same, later = (fit.append(pd.DataFrame({"a": [3, 0], "b": b}).to_numpy()) for b in ([3, 0], [np.nan, 3]))
    means = [each.forecast(30, True).portfolio(SPREAD).mean().iloc[-1] for each in (same, later)]
    assert means[1] == pytest.approx(means[0], abs=0.1)
    holes = np.random.default_rng(0).random(levels.shape) < 0.03
    holes[-5:] = False
    returns = levels.mask(holes).apply(lambda column: column.dropna().diff())[1:]
    assert ZERO.fit(returns).forecast().portfolio(SPREAD).std().item() == pytest.approx(0.3, rel=0.15)


@pytest.mark.parametrize("digits", [3, 20])
def test_an_identity_holds_along_paths_beside_a_gap(digits):
    frame = tied_levels().diff()[1:].assign(c=normal(899, 1, seed=1)[0])
    frame = frame.assign(cross=frame["a"] - frame["c"], copy=-2 * frame["b"]).round(digits)
    forecast = ZERO.fit(frame).forecast(60, True, steps=[60])
    assert forecast.portfolio({"a": 1, "c": -1, "cross": -1}).std().item() < 0.02
    # With no gap it would be 2.4.
    assert forecast.portfolio({"a": 1, "copy": 0.5}).std().item() == pytest.approx(0.5, abs=0.25)


def test_two_paths_are_as_wide_as_many():
    common, *own = normal(600, 5)
    paths = ZERO.fit(table(*(common + each for each in own))).simulate(250, 2, rng=0)
    assert paths.to_numpy().std() == pytest.approx(np.sqrt(2), rel=0.15)
