import pytest

from tests.io.files import DAYS, MONTHS, QUARTERS, VALUES, YEARS, assert_clean, lines, read

FLAGS = ["{}*", "{} **", "{} (p)", "{}(P)", "{} [r]", "{}r", "{} p", "{} e", "{}†", "*{}", "(p) {}", "{} (provisional)"]
FLAGS += ["{} (p)*", "{} [note 1]", "{} 1)", "{} ep"]


@pytest.mark.parametrize("flag", FLAGS)
@pytest.mark.parametrize(
    ("date", "index"),
    [("{t:%b %Y}", MONTHS), ("{t:%Y-%m-%d}", DAYS), ("{t:%Y}", YEARS), ("{t:%Y}Q{t.quarter}", QUARTERS)],
)
def test_provisional_dates_and_values_are_read(flag, date, index):
    clean = lines("period,x", date + ",{v}", index).splitlines()
    flagged = lines("period,x", f"{flag.format(date)},{flag.format('{v}')}", index).splitlines()
    assert_clean(read("\n".join(clean[:-3] + flagged[-3:])), index)


def test_flags_in_a_file_without_dates_and_on_the_name_of_a_month():
    assert read(lines("x", "{v}*")).tolist() == VALUES.tolist()
    assert_clean(read(lines("year,month,x", "{t:%Y,%b}*,{v}", MONTHS)), MONTHS)


def test_a_heading_keeps_its_flag():
    assert read(lines("date,Sales 2023 (p)")).name == "Sales 2023 (p)"
