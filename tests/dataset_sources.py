"""The bundled data sets, as their source packages give them. Running this file rewrites datasets/."""

from pathlib import Path

import numpy as np
import pandas as pd
from statsmodels.datasets import elnino, macrodata, sunspots


def _dated(values, start, freq):
    values = np.ravel(values)
    return pd.Series(values, pd.date_range(start, periods=len(values), freq=freq))


def _wti():
    from arch.data import wti

    return wti.load()["DCOILWTICO"].dropna()


def _seattle(column):
    from vega_datasets import local_data

    return local_data.seattle_weather().set_index("date")[column]


def _gdp_growth():
    gdp = _dated(macrodata.load_pandas().data["realgdp"], "1959", "QS")
    return (100 * np.log(gdp).diff()).dropna().round(6)


SOURCES = {
    "wti": _wti,
    "sunspots": lambda: _dated(sunspots.load_pandas().data["SUNACTIVITY"], "1700", "YS"),
    "elnino": lambda: _dated(elnino.load_pandas().data.drop(columns="YEAR"), "1950", "MS"),
    "tbill": lambda: _dated(macrodata.load_pandas().data["tbilrate"], "1959", "QS"),
    "gdp_growth": _gdp_growth,
    "seattle_wind": lambda: _seattle("wind"),
    "seattle_rain": lambda: _seattle("precipitation"),
}

if __name__ == "__main__":
    for name, source in SOURCES.items():
        path = Path(__file__).parents[1] / "datasets" / f"{name}.csv"
        source().rename(name).to_csv(path, index_label="date", lineterminator="\n")
