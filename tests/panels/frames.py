"""Three series in both layouts."""

import pandas as pd

from tests.support import autoregression

DATES = pd.date_range("2010-01-01", periods=120, freq="MS", name="ds")
WIDE = pd.DataFrame({name: 20 + autoregression(120, seed=seed) for seed, name in enumerate(["b", "007", "a"])}, DATES)
LONG = WIDE.reset_index().melt("ds", var_name="unique_id", value_name="y")[["unique_id", "ds", "y"]]
