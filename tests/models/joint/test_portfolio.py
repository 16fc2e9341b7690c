import numpy as np
import pytest
from numpy.testing import assert_allclose

import tsdensity as tsd
from tests.copulas import market

JOINT = tsd.JointDensity(tsd.AutoDensity(mean="zero", seasons=None))
WEIGHTS = {"b": -0.5, "a": 1.0}
MODEL, FRAME = tsd.Portfolio(WEIGHTS, JOINT), market(340, 3).returns
LEVELS = [0.01, 0.5]


def ragged():
    frame = FRAME.copy()
    frame.iloc[[100, 310, 325], 0] = frame.iloc[[150, 315], 1] = frame.iloc[:, 2] = np.nan
    return frame


@pytest.mark.parametrize(("frame", "window"), [(FRAME, None), (ragged(), None), (FRAME.reset_index(drop=True), 200)])
def test_a_backtest_makes_the_forecasts_that_a_user_would_have(frame, window):
    record = tsd.backtest(MODEL, frame, start=300, refit=None, window=window)
    sums = (frame["a"] - 0.5 * frame["b"]).dropna()
    assert_allclose(record.observed, sums[record.observed.index])
    stop = frame.index.get_loc(sums.index[299]) + 1
    fit = JOINT.fit(frame[["a", "b"]][stop - (window or stop) : stop])
    for later, row in ((fit, 0), (fit.append(frame[stop:-1]), -1)):
        assert_allclose(
            record.forecasts.iloc[row].quantile(LEVELS), later.forecast().portfolio(WEIGHTS).quantile(LEVELS)
        )


@pytest.mark.parametrize(("horizon", "start"), [(1, 300), (3, 332)])
def test_no_forecast_sees_a_later_row(horizon, start):
    changed = FRAME.copy()
    changed.iloc[334:] *= [3, -2, 1]
    records = [tsd.backtest(MODEL, x, start, 20, horizon, cumulative=True) for x in (FRAME, changed)]
    before, after = (record.value_at_risk().to_numpy() for record in records)
    is_blind = records[0].positions < 334
    assert_allclose(before[is_blind], after[is_blind], rtol=1e-12)
    assert (before != after)[~is_blind].all()


def test_a_fit_forecasts_appends_and_simulates_as_its_joint_fit_does():
    frame = ragged()[:326]
    fit = MODEL.fit(frame[:-12]).append(frame[-12:-1]).append(frame.iloc[-1][["a", "b"]])
    expected = JOINT.fit(frame[["b", "a"]][:-12]).append(frame[-12:]).forecast(3, cumulative=True).portfolio(WEIGHTS)
    found = fit.forecast(3, cumulative=True)
    assert found.index.equals(expected.index)
    assert_allclose(found.quantile(LEVELS), expected.quantile(LEVELS), atol=1e-6)
    assert_allclose(fit.simulate(3, 4000, rng=0).sum().std(), expected.std().iloc[-1], rtol=0.08)


def test_in_money_each_position_is_revalued():
    frame, amounts = 10 * FRAME, {"a": 1000, "b": -400}
    record = tsd.backtest(tsd.Portfolio(amounts, JOINT, money=True), frame, start=339)
    growth = np.exp(frame.iloc[-1] / 100)
    assert_allclose(record.observed, 1000 * growth["a"] - 400 * growth["b"] - 600)
    gains = tsd.profit_and_loss(JOINT.fit(frame[["a", "b"]][:-1]).forecast(), amounts)
    assert_allclose(record.forecasts.quantile(LEVELS), gains.portfolio().quantile(LEVELS))


def test_mistakes_are_named():
    mistakes = {
        "no column 'z'": lambda: tsd.backtest(tsd.Portfolio({"z": 1}), FRAME),
        "no column 'b'": lambda: MODEL.fit(FRAME["a"]),
        "takes no regressors": lambda: tsd.backtest(MODEL, FRAME, exog=FRAME),
        "must be a JointDensity": lambda: tsd.Portfolio(WEIGHTS, tsd.AutoDensity()),
        "no dates in common": lambda: tsd.backtest(MODEL, FRAME.assign(a=FRAME["a"][:99], b=FRAME["b"][99:])),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(tsd.InputError, match=message):
            mistake()
