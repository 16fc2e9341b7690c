import io

import numpy as np
import pandas as pd
import pytest

import tsdensity as tsd

FILE = """Datum;Umsatz;Preis;Aktion;Ereignis
04.01.2024;;2,50;WAHR;Messe
03.01.2024;7;2,75;FALSCH;
02.01.2024;9;;WAHR;Markt
01.01.2024;5;3,00;FALSCH;
"""


def test_numbers_booleans_and_categories_run_on_into_the_future(capsys):
    frame = tsd.read_frame(io.StringIO(FILE), regressors=["preis", "Aktion", 5])
    expected = {
        "Umsatz": [5, 9, 7, np.nan],
        "Preis": [3, np.nan, 2.75, 2.5],
        "Aktion": [0, 1, 0, 1],
        "Ereignis": ["none", "Markt", "none", "Messe"],
    }
    np.testing.assert_equal(frame.to_dict("list"), expected)
    assert list(frame.index) == list(pd.date_range("2024-01-01", periods=4))
    assert "Left out" not in capsys.readouterr().err


def test_a_word_among_a_regressors_numbers_is_no_category():
    with pytest.raises(tsd.InputError, match=r"'offen' \(line 3, 'Preis'\)"):
        tsd.read_frame(io.StringIO(FILE.replace("2,75", "offen")), "Umsatz", "Preis")


def test_summed_sales_keep_their_mean_price():
    file = io.StringIO("date,units,price,shop\n2024-01-01,1,2.0,a\n2024-01-01,3,4.0,a\n2024-01-02,,5.0,b\n")
    frame = tsd.read_frame(file, "units", ["price", "shop"], repeats="sum", quiet=True)
    np.testing.assert_equal(frame.to_dict("list"), {"units": [4, np.nan], "price": [3, 5], "shop": ["a", "b"]})
