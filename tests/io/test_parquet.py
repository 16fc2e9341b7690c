import pandas as pd
import pytest

from tests.io.files import DAYS, HOURS, MONTHS, VALUES, assert_clean, read


@pytest.mark.parametrize("index", [DAYS, HOURS.tz_localize("Asia/Tokyo"), MONTHS.to_period("M"), pd.RangeIndex(30)])
def test_the_index_keeps_its_type(index):
    assert_clean(read(pd.DataFrame({"volume": 7, "close": VALUES}, index).to_parquet()), index)


@pytest.mark.parametrize("dates", [DAYS.date, DAYS.strftime("%Y-%m-%d")])
def test_dates_in_a_column(dates):
    assert_clean(read(pd.DataFrame({"day": dates, "x": pd.array(VALUES, "Float64")}).to_parquet()))
