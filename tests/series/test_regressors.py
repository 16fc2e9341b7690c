import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tsdensity as tsd
from tests.own_models import Echo
from tests.support import autoregression
from tsdensity._util.errors import OutOfScaleWarning
from tsdensity.series.history import as_history

DAYS = pd.date_range("2023-01-01", periods=210)
X = pd.Series(autoregression(200), DAYS[:200])
Z = pd.Series(np.arange(210.0), DAYS, name="z")
INDEXES = {
    "dates": DAYS,
    "zoned": DAYS.tz_localize("Europe/London"),
    "periods": DAYS.to_period(),
    "positions": pd.RangeIndex(210),
    "years": pd.Index(np.arange(1800, 2010)),
    "irregular": DAYS[0] + pd.to_timedelta(np.random.default_rng(0).exponential(1e5, 210).cumsum().round(), "s"),
    "words": pd.Index([f"lot {chr(300 + row)}" for row in range(210)]),
}


@pytest.mark.parametrize("role", ["exog", "known_exog"])
@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (Z * np.nan, "'z' is missing .* at every date"),
        (Z.shift(199, freq="D"), "only 1 of the series' 200 dates"),
        (Z.shift(-209, freq="D"), "ends at 2023-01-01"),
        (Z[:199], "ends at 2023-07-18, before the series does at 2023-07-19"),
        (Z[::7], "only 29 of the series' 200 dates"),
        (Z.tz_localize("UTC"), "none of the series' dates.*with a time zone"),
        (Z.to_period(), "none of the series' dates"),
        (Z.shift(1, freq="h"), "none of the series' dates"),
        (Z.to_numpy()[:199], "199 rows and the series 200"),
        (pd.concat([Z, Z[:1] + 1]), "different values for 2023-01-01"),
        (pd.concat([Z, Z], axis=1), "several columns called 'z'"),
        (Z.astype(object).mask(Z == 5, "n/a"), "'n/a'"),
        (Z.to_frame().assign(day=DAYS), "not real numbers"),
    ],
)
def test_what_cannot_be_aligned_names_its_cause(role, column, cause):
    with pytest.raises(tsd.InputError, match=cause):
        as_history(X, **{role: column})


@pytest.mark.parametrize("column", [Z.drop(DAYS[[3, 199]]), Z[150:], Z[:200].mask(Z == 199)])
def test_a_few_missing_values_or_a_late_start_are_accepted(column):
    history = as_history(X, column, known_exog=column)
    assert_array_equal(history.exog[:, 0], column.reindex(X.index))
    assert_array_equal(history.known[:200, 0], column.reindex(X.index))


@pytest.mark.parametrize("whole", [Z.to_numpy(), Z[:200].reset_index(drop=True), Z[:200]])
@pytest.mark.parametrize("x", [X, X.reset_index(drop=True)])
def test_the_oldest_rows_are_never_taken_for_the_future(x, whole):
    past = Z.to_numpy()[:200]
    history = as_history(x, past, known_exog=past)
    for ask in (history.future_exog, history.with_known):
        with pytest.raises(tsd.InputError, match=r"unclear which are meant|has none of them"):
            ask(3, whole)


@pytest.mark.parametrize("index", INDEXES.values(), ids=list(INDEXES))
def test_each_way_of_giving_the_future_finds_the_same_rows(index):
    x, z = X.set_axis(index[:200]), Z.set_axis(index)
    past, whole = Echo().fit(x, known_exog=z.iloc[:200]), Echo().fit(x, known_exog=z)
    forecasts = [
        whole.forecast(3),
        Echo().fit(x, known_exog=z.to_numpy()).forecast(3),
        Echo().fit(x.reindex(index), known_exog=z).forecast(3),
        past.forecast(3, known_exog=z),
        past.forecast(3, known_exog=[200, 201, 202]),
        Echo().fit(x.iloc[:190], known_exog=z).append(x.iloc[190:]).forecast(3),
        Echo().fit(x.iloc[:190], known_exog=z).append(x.to_numpy()[190:]).forecast(3),
        Echo().fit(x.iloc[:190], known_exog=z.iloc[:190]).append(x.iloc[190:], known_exog=z.iloc[190:]).forecast(3),
        Echo().fit(whole.history.window(20, 200)).forecast(3),
    ]
    for forecast in forecasts:
        assert_allclose(forecast.mean(), [200, 201, 202])
    assert_allclose(past.simulate(3, 400, rng=0, known_exog=z).mean(axis=1), [200, 201, 202], atol=4 / 20)
    assert_array_equal(as_history(x, z.iloc[:200]).future_exog(3, z)[:, 0], [200, 201])


def test_future_exog_is_nan_where_it_is_not_given():
    history = as_history(X, Z)
    assert_array_equal(history.future_exog(3), np.full((2, 1), np.nan))
    assert_array_equal(history.future_exog(3, Z[:201])[:, 0], [200, np.nan])


def test_a_horizon_beyond_the_known_rows_names_the_first_missing_step():
    with pytest.raises(tsd.InputError, match=r"'z' has no value for step 11 \(2023-07-30\)"):
        Echo().fit(X, known_exog=Z).forecast(11)
    with pytest.raises(tsd.InputError, match="no row of them for 2023-07-20"):
        Echo().fit(X, known_exog=Z[:200]).append(0.5)


def test_rows_given_later_replace_stored_ones():
    fit = Echo().fit(X, known_exog=Z)
    assert_allclose(fit.forecast(3, known_exog=-Z[201:202]).mean(), [200, -201, 202])
    assert_allclose(fit.append([], known_exog=-Z[201:202]).forecast(3).mean(), [200, -201, 202])


def test_stored_rows_keep_their_dates_when_a_market_closes():
    days = pd.bdate_range("2024-09-02", "2024-12-31")
    z = pd.Series(days.day, days)
    fit = Echo().fit(pd.Series(autoregression(82), days[:82]), known_exog=z)
    assert_allclose(fit.append(pd.Series([0.1], pd.to_datetime(["2024-12-26"]))).forecast(2).mean(), [27, 30])


def test_a_slice_of_a_numbered_frame_is_not_matched_with_its_first_rows():
    frame = pd.DataFrame({"x": X.to_numpy(), "z": np.arange(200.0)})
    with pytest.raises(tsd.InputError, match="200 rows and the series 100"):
        as_history(frame["x"][50:150], known_exog=frame["z"])
    assert as_history(frame["x"][50:150], known_exog=frame["z"][50:]).known[0] == 50


@pytest.mark.parametrize("dtype", [object, "string", "category", "string[pyarrow]"])
def test_categories_are_coded_as_they_first_appear_in_time(dtype):
    offers = pd.Series(["none", "tv", None, "none", "mail"], DAYS[:5], dtype=dtype)
    frame = pd.DataFrame({"offer": offers, "open": [True, False, True, True, False]})
    history = as_history(X[:4], known_exog=frame[::-1])
    assert history.known_levels == (("none", "tv", "mail"), None)
    assert_array_equal(history.known, [[0, 1], [1, 0], [np.nan, 1], [0, 1], [2, 0]])
    later = history.with_known(2, {"offer": ["app", "tv"], "open": [True, True]})
    assert later.known_levels[0] == ("none", "tv", "mail", "app")
    assert_array_equal(later.known[4:, 0], [3, 1])


def test_a_model_that_would_ignore_known_exog_refuses_it():
    with pytest.raises(tsd.InputError, match="GaussianAR does not take known_exog"):
        tsd.GaussianAR().fit(X, known_exog=Z)
    with pytest.raises(tsd.InputError, match="has no known_exog"):
        tsd.GaussianAR().fit(X).forecast(known_exog=[1])


def test_append_warns_of_another_quantity_but_not_of_a_crash_or_a_trend():
    prices = tsd.datasets.load("wti").dropna()["2003":"2006"].to_numpy()
    returns = np.diff(np.log(prices))
    for history, new in ((returns, prices[-1]), (returns, 100 * returns[-20:]), (prices, 100 * prices[-1])):
        with pytest.warns(OutOfScaleWarning, match="far out of scale"):
            tsd.RiskMetrics().fit(history).append(new)
    assert len(tsd.RiskMetrics().fit(returns).append(-20 * returns.std()).history) == len(prices)
    assert len(tsd.RiskMetrics().fit(np.arange(20)).append(np.arange(20, 500)).history) == 500
