import io

import pandas as pd
import pytest

import tsdensity as tsd
from tests.io.files import HOURS, VALUES, assert_clean, read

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
