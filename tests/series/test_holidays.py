import datetime as dt

import holidays
import numpy as np
import pandas as pd
import pytest
from dateutil.easter import easter

import tsdensity as tsd
from tsdensity.series.holidays import _of_year, holiday_names, plain_holidays


def names(spec, *days):
    return holiday_names(plain_holidays(spec), pd.to_datetime(list(days))).tolist()


def test_a_moving_feast_has_one_name_in_every_year():
    assert names("DE", *(easter(year) + dt.timedelta(1) for year in range(1995, 2040))) == ["Easter Monday"] * 45
    assert names("SA", "2022-05-02", "2040-10-08") == ["Eid al-Fitr Holiday"] * 2


def test_a_subdivision_and_a_market_have_their_own_days():
    assert [names(code, "2025-01-06")[0] for code in ("DE", "DE-BY", "de-Bayern")] == ["", "Epiphany", "Epiphany"]
    assert [names(code, "2024-03-29")[0] for code in ("US", "NYSE", "XNYS")] == ["", "Good Friday", "Good Friday"]


@pytest.mark.parametrize(
    ("code", "day", "holiday"),
    [
        ("US", "2021-12-31", "New Year's Day"),
        ("XNYS", "2021-07-05", "Independence Day"),
        ("GB", "2022-12-27", "Christmas Day"),
        ("JP", "2023-01-02", "New Year's Day"),
        ("KR", "2024-05-06", "Children's Day"),
    ],
)
def test_an_observed_day_is_named_after_its_holiday(code, day, holiday):
    assert names(code, day) == [f"{holiday} (observed)"]


def test_a_holidays_own_day_goes_before_an_observed_one():
    assert names("GB", "2022-12-26") == ["Boxing Day"]


def test_names_do_not_depend_on_the_locale(monkeypatch):
    monkeypatch.setenv("LANGUAGE", "uk")
    _of_year.cache_clear()
    for spec in ("DE", holidays.DE(), holidays.DE(years=2024, expand=False)):
        assert names(spec, "2024-12-25") == ["Christmas Day"]


@pytest.mark.parametrize(
    "dates",
    [
        ["2024-03-08", dt.date(2024, 3, 10)],
        pd.to_datetime(["2024-03-08", "2024-03-10"]).tz_localize("Asia/Tokyo"),
        pd.Series(pd.to_datetime(["2024-03-08", "2024-03-10"])),
        np.array(["2024-03-08", "2024-03-10"], "M8[D]"),
        (dt.date(2024, 3, 8), dt.datetime(2024, 3, 10, 12)),
    ],
)
def test_plain_dates_share_a_name(dates):
    assert names(dates, "2024-03-08", "2024-03-09", "2024-03-10", "2024-03-08") == ["Holiday", "", "Holiday", "Holiday"]


def test_an_object_keeps_its_options_and_added_days_in_years_that_it_has_not_seen():
    assert plain_holidays(holidays.DE(subdiv="BY", years=2020) + holidays.NYSE()) == ("DE-BY", "XNYS")
    own = holidays.US(observed=False)
    own["2021-06-01"] = "Stocktaking"
    assert names(own, "2021-06-01", "2021-07-05", "2050-07-04") == ["Stocktaking", "", "Independence Day"]


def test_the_plain_form_is_hashable_and_stands_for_itself():
    plain = plain_holidays(["FR", "2024-02-29", pd.Series(["Sale"], pd.to_datetime(["2024-07-01"])), "FR"])
    assert {plain} == {("FR", (dt.date(2024, 2, 29), "Holiday"), (dt.date(2024, 7, 1), "Sale"))}
    assert plain_holidays(plain) == plain


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("Atlantis", "not known"),
        ("DE-XX", "no subdivision 'XX'.*BY"),
        ("01/02/2024", "year first"),
        (True, "not a date"),
        ([pd.NaT], "not a date"),
        ({"2024-01-01": 1}, "must have a name"),
        (pd.DataFrame({"ds": []}), "names by date"),
    ],
)
def test_bad_holidays_name_their_cause(spec, cause):
    with pytest.raises(tsd.InputError, match=cause):
        plain_holidays(spec)


def test_a_market_has_its_closures_before_its_named_rules_begin():
    names = holiday_names(plain_holidays("XSTO"), pd.to_datetime(["2019-06-20", "2019-06-21", "2019-12-24"]))
    assert (names != "").tolist() == [False, True, True]


def test_years_that_no_calendar_knows_are_named():
    x = pd.Series(np.random.default_rng(0).normal(size=800), pd.date_range("1850", periods=800))
    with pytest.warns(tsd.CalendarWarning, match="DE are not known in 3 years from 1850 to 1852"):
        tsd.AutoDensity(holidays="DE").fit(x)


@pytest.mark.parametrize("option", ["holidays", "freq"])
def test_a_name_of_two_markets_is_refused(option):
    x = pd.Series(np.arange(30.0), pd.bdate_range("2024-02", periods=30))
    with pytest.raises(tsd.InputError, match=r"Oslo \(XOSL\) or Osaka \(JPX\)"):
        tsd.forecast(x, **{option: "ose"})


def test_sundays_are_no_holidays_in_sweden():
    assert 10 <= (holiday_names(plain_holidays("SE"), pd.date_range("2023", "2023-12-31")) != "").sum() <= 17
