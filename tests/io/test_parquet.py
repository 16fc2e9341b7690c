from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

from tests.io.files import DAYS, HOURS, MONTHS, VALUES, assert_clean, read


@pytest.mark.parametrize("index", [DAYS, HOURS.tz_localize("Asia/Tokyo"), MONTHS.to_period("M"), pd.RangeIndex(30)])
def test_the_index_keeps_its_type(index):
    assert_clean(read(pd.DataFrame({"volume": 7, "close": VALUES}, index).to_parquet()), index)


@pytest.mark.parametrize("dates", [DAYS.date, DAYS.strftime("%Y-%m-%d")])
def test_dates_in_a_column(dates):
    assert_clean(read(pd.DataFrame({"day": dates, "x": pd.array(VALUES, "Float64")}).to_parquet()))


@pytest.mark.parametrize("kind", [pa.date32(), pa.date64(), pa.timestamp("s")])
def test_arrows_own_types(kind):
    frame = pd.DataFrame({"day": pd.array(DAYS.to_numpy(), pd.ArrowDtype(pa.timestamp("s"))), "x": VALUES})
    assert_clean(read(frame.astype({"day": pd.ArrowDtype(kind), "x": "double[pyarrow]"}).to_parquet()))


@pytest.mark.parametrize("clock", [{"hour": HOURS.hour}, {"time": HOURS.time}])
@pytest.mark.parametrize("days", [HOURS.date, HOURS.normalize()])
def test_a_date_and_an_hour(days, clock):
    assert_clean(read(pd.DataFrame({"date": days, **clock, "x": VALUES}).to_parquet()), HOURS)


@pytest.mark.parametrize("kind", [float, Decimal])
def test_stored_numbers_and_dates_are_never_parsed(kind):
    frame = pd.DataFrame({"x": [kind("1.125"), kind("2.375"), kind("3.625")], "note": "1,5"}, DAYS[:3])
    series = read(frame.to_parquet(), "x", decimal=",", date_format="%d/%m/%Y")
    assert series.to_dict() == dict(zip(DAYS[:3], [1.125, 2.375, 3.625], strict=True))


def test_stored_times_are_not_rounded():
    steps = pd.date_range("2024", periods=30, freq="1001ms")
    assert_clean(read(pd.DataFrame({"x": VALUES}, steps).to_parquet()), steps)
