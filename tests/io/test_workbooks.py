import datetime
import io

import openpyxl
import pandas as pd
import pytest

import tsdensity as tsd
from tests.io.files import DAYS, HOURS, VALUES, assert_clean, read

SERIES = pd.Series(VALUES, HOURS.rename("time"), name="load")


def workbook(**sheets):
    file = io.BytesIO()
    with pd.ExcelWriter(file, engine="openpyxl") as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, startrow=2, startcol=1)
    return file.getvalue()


def test_the_data_is_found_beside_a_sheet_of_notes():
    series = read(workbook(Notes=pd.Series(["From the bank"], ["Source"]), Data=SERIES))
    assert series.name == "load"
    assert_clean(series, HOURS)


def test_several_sheets_of_numbers_need_a_choice():
    data = workbook(North=SERIES + 1, South=SERIES)
    with pytest.raises(tsd.InputError, match=r"North, South.*--sheet"):
        read(data)
    with pytest.raises(tsd.InputError, match="no sheet 'East'"):
        read(data, sheet="East")
    assert_clean(read(data, sheet="south"), HOURS)
    assert_clean(read(data, sheet=2), HOURS)


def test_a_stray_word_is_reported_with_its_row_in_the_sheet():
    with pytest.raises(tsd.InputError, match=r"'closed' \(row 9"):
        read(workbook(Data=SERIES.astype(object).mask(HOURS[5] == HOURS, "closed")))


def typed(rows, change=lambda book: None):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    change(book)
    book.save(file)
    return file.getvalue()


def with_values(times=DAYS, values=VALUES):
    return [("date", "x"), *zip(times, values, strict=True)]


@pytest.mark.parametrize("options", [{}, {"decimal": ","}, {"date_format": "%d/%m/%Y"}])
def test_stored_cells_are_never_parsed(options):
    rows = [("date", "x", "note"), (DAYS[0], 1.125, "1,5"), (DAYS[1], 2.375, "1,5"), ("13/01/2023", "3,5", "1,5")]
    series = read(typed(rows), "x", **options).dropna()
    assert series.to_dict() == {DAYS[0]: 1.125, DAYS[1]: 2.375, pd.Timestamp("2023-01-13"): 3.5}


def test_short_steps_are_kept_and_drift_is_not():
    steps = pd.date_range("2024-01-01", periods=30, freq="125ms")
    assert_clean(read(typed(with_values(steps))), steps)
    assert_clean(read(typed(with_values(HOURS - pd.to_timedelta(range(30), "ms")))), HOURS)


@pytest.mark.parametrize(("cell", "cause"), [("#DIV/0!", "not a number"), ("=B2*2", "formula with no stored value")])
def test_errors_and_unworked_formulas_do_not_vanish(cell, cause):
    data = typed(with_values(values=[*VALUES[:5], cell, *VALUES[6:]]))
    with pytest.raises(tsd.InputError, match=rf"\(row 7.*{cause}"):
        read(data)
    assert read(data, missing=cell).count() == 29


def test_serial_dates_count_from_the_workbooks_own_epoch():
    start = datetime.datetime(1904, 1, 1)
    assert_clean(read(typed(with_values((DAYS - start).days), lambda book: setattr(book, "epoch", start))))


def test_a_hidden_sheet_is_read_only_by_name():
    def hide_a_copy(book):
        copy = book.copy_worksheet(book.active)
        copy.title, copy.sheet_state, copy["B2"] = "Old", "hidden", 7

    data = typed(with_values(), hide_a_copy)
    assert_clean(read(data))
    assert read(data, sheet="old").iloc[0] == 7


def test_a_stray_cell_far_away_does_not_fill_the_sheet(monkeypatch):
    monkeypatch.setattr("python_calamine.CalamineWorkbook.get_sheet_by_name", None)
    assert_clean(read(typed(with_values(), lambda book: book.active.cell(100_000, 26, "x"))))


def test_the_last_moment_that_a_cell_can_hold():
    last = datetime.datetime(9999, 12, 31, 23, 59, 59, 999000)
    assert_clean(read(typed([("date", "x", "until"), *((*row, last) for row in with_values()[1:])])))
    assert read(typed(with_values([*DAYS[:-1], last])), freq="irregular").index[-1] == last


def test_stored_numbers_settle_the_mark_of_one_that_is_text():
    assert read(typed(with_values(DAYS[:4], [1100, 1200, "1.125", 1300]))).tolist() == [1100, 1200, 1125, 1300]


def test_dates_that_a_spreadsheet_has_half_converted_are_refused():
    days = [day.replace(month=day.day, day=day.month) if day.day <= 12 else f"{day:%d/%m/%Y}" for day in DAYS]
    with pytest.raises(tsd.InputError, match="swapped day and month"):
        read(typed(with_values(days)))


def test_a_time_of_24_hours_ends_the_day():
    rows = [(hour.date(), datetime.timedelta(hours=hour.hour + 1), x) for hour, x in zip(HOURS, VALUES, strict=True)]
    assert_clean(read(typed([("date", "time", "x"), *rows])), HOURS + pd.Timedelta(hours=1))


def test_a_chart_sheet_is_passed_over():
    book = openpyxl.Workbook()
    for value in ["x", *VALUES.tolist()]:
        book.active.append([value])
    book.create_chartsheet("Chart", 0).add_chart(openpyxl.chart.LineChart())
    book.save(file := io.BytesIO())
    assert read(file.getvalue()).tolist() == read(file.getvalue(), sheet=2).tolist() == VALUES.tolist()
    with pytest.raises(tsd.InputError, match="no sheet 'Chart' with cells"):
        read(file.getvalue(), sheet="Chart")


def test_currencies_in_the_cells_formats_are_units():
    book = openpyxl.Workbook()
    for value, style in [("x", "General"), *[(1200.5, "[$¥-411]#,##0")] * 5, (12, '"$"#,##0')]:
        book.active.append([value])
        book.active.cell(book.active.max_row, 1).number_format = style
    book.save(file := io.BytesIO())
    with pytest.raises(tsd.InputError, match=r"different units: '\$12' \(row 7"):
        read(file.getvalue())
