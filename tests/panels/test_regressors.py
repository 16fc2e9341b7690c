import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import tsdensity as tsd
from tests.own_models import DuckEcho, Echo
from tests.panels.frames import DATES, LONG, WIDE

WHOLE = LONG.assign(price=np.arange(360.0), offer=["none", "tv"] * 180, ignored="x")
IS_PAST = WHOLE["ds"] < DATES[-2]
PAST, COLUMNS = WHOLE[IS_PAST], ["unique_id", "ds", "price", "offer"]
FUTURE = WHOLE.loc[~IS_PAST, COLUMNS]
EXPECTED = [118, 120, 238, 240, 358, 360]


@pytest.mark.parametrize("model", [Echo(), DuckEcho()], ids=["model", "duck"])
@pytest.mark.parametrize(
    ("frame", "known"),
    [
        (PAST, FUTURE),
        (PAST.astype({"ds": str, "offer": "category"}), FUTURE[::-1]),
        (PAST.set_index(["unique_id", "ds"]), FUTURE.set_index(["unique_id", "ds"])),
        (PAST.drop(columns=["ds", "ignored"]), FUTURE.drop(columns="ds")),
        (PAST.drop(columns="price"), WHOLE[COLUMNS]),
        (WHOLE.assign(y=WHOLE["y"].where(IS_PAST)), ["price", "offer"]),
        (WIDE[:-2], WHOLE[COLUMNS]),
        (WIDE[:-2], {name: rows.set_index("ds")[["price", "offer"]] for name, rows in WHOLE.groupby("unique_id")}),
    ],
    ids=["X_df", "text dates", "levels", "undated", "beside", "empty rows", "wide", "dict"],
)
def test_each_series_gets_its_own_future_rows(model, frame, known):
    assert_allclose(tsd.forecast_panel(frame, 2, model, known_exog=known).to_frame()["mean"], EXPECTED)


def test_regressors_without_names_serve_every_series():
    shared = pd.Series(np.arange(120.0), DATES, name="z")
    for panel in (
        tsd.forecast_panel(PAST, 2, Echo(), known_exog=shared),
        tsd.forecast_panel(WIDE[:-2].reindex(DATES).assign(z=shared), 2, Echo(), known_exog="z"),
    ):
        assert_allclose(panel.to_frame()["mean"], [118, 119] * 3)


def test_a_series_without_its_future_rows_fails_alone():
    with pytest.warns(tsd.FailedSeriesWarning, match="1 of 3 series: 'a'.*no value for step 1"):
        panel = tsd.forecast_panel(PAST, 2, Echo(), known_exog=FUTURE[:4])
    assert_allclose(panel.to_frame()["mean"], EXPECTED[:4])


def test_a_panel_backtest_has_both_kinds_at_every_step():
    frame = WHOLE.assign(level=1000 * WHOLE["price"])
    table = tsd.backtest_panel(frame, 2, Echo(), start=118, exog="level", known_exog="price").to_nixtla(name="m")
    assert_allclose(table["m"], [1001 * origin + step for origin in (117, 237, 357) for step in (1, 2)])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"known_exog": ["cost"]}, r"other columns \(\['price', 'offer', 'ignored'\]\)"),
        ({"exog": np.ones(354)}, "must be a DataFrame"),
        ({"known_exog": FUTURE[["unique_id", "ds"]]}, "Add the regressors"),
        ({"known_exog": {}}, "no rows for this series"),
        ({"holidays": "DE"}, "for the default model"),
    ],
)
def test_bad_regressors_are_explained(options, cause):
    with pytest.raises(tsd.InputError, match=cause):
        tsd.forecast_panel(PAST, 2, Echo(), **options)
