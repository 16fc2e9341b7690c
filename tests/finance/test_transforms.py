import numpy as np
import pandas as pd
import pytest

import tsdensity as tsd

PRICES = pd.Series(100 + np.sin(np.arange(40)), pd.date_range("2020", periods=40, freq="MS"), name="price")
TRANSFORMS = [(tsd.returns, lambda x: 100 * np.log(x).diff()), (tsd.differences, pd.Series.diff)]


@pytest.mark.parametrize(("transform", "by_pandas"), TRANSFORMS)
def test_no_change_spans_a_gap(transform, by_pandas):
    gapped = PRICES.drop(PRICES.index[10])
    expected = by_pandas(gapped.reindex(PRICES.index))[1:]
    pd.testing.assert_series_equal(transform(gapped), expected, check_freq=False, rtol=1e-10)


@pytest.mark.parametrize(("transform", "by_pandas"), TRANSFORMS)
def test_a_change_spans_a_weekend_and_a_holiday(transform, by_pandas):
    prices = PRICES.set_axis(pd.bdate_range("2024-01-02", periods=40)).mask(lambda x: x.index == "2024-01-15")
    pd.testing.assert_series_equal(transform(prices), by_pandas(prices.dropna())[1:], check_freq=False, rtol=1e-10)


@pytest.mark.parametrize("price", [0, -37.63])
def test_returns_need_positive_prices(price):
    with pytest.raises(tsd.InputError, match=f"2020-04-01 is {price}.*--differences"):
        tsd.returns(PRICES.mask(PRICES.index == "2020-04-01", price))


def test_one_value_has_no_changes():
    with pytest.raises(tsd.InputError, match="no two values in a row"):
        tsd.differences([1.0])
