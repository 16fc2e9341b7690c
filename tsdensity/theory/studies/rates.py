"""Straight lines through simulated figures: convergence rates, and limits as the bandwidth shrinks."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats

QUANTITIES = ("bias", "variance", "mse", "mise")


class Line(NamedTuple):
    intercept: float
    slope: float
    intercept_mcse: float
    slope_mcse: float


def fit_line(x: Floats, y: Floats, mcse: Floats) -> Line:
    """Weighted least squares through independent figures whose standard errors are known. NaN unless all are."""
    if not (np.isfinite([x, y, mcse]).all() and (mcse > 0).all() and np.ptp(x) > 0):
        return Line(np.nan, np.nan, np.nan, np.nan)
    solution = np.linalg.pinv(np.column_stack([np.ones(len(x)), x]) / mcse[:, None])
    return Line(*solution @ (y / mcse), *np.linalg.norm(solution, axis=1))


def _rate(rows: pd.DataFrame, quantity: str, critical: float) -> dict[str, float]:
    value, mcse, theory = (rows[quantity + suffix].to_numpy() for suffix in ("", "_mcse", "_theory"))
    # The logarithm of a figure that may be zero, or that changes sign, follows no rate.
    is_clear = (value * np.sign(value[0]) > 2 * mcse).all()
    size, logs = np.abs(value) if is_clear else value * np.nan, np.log(rows["n"].to_numpy())
    line = fit_line(logs, np.log(size), mcse / size)
    expected = fit_line(logs, np.log(np.where(theory != 0, np.abs(theory), np.nan)), mcse / size)
    limits = {"lower": line.slope - critical * line.slope_mcse, "upper": line.slope + critical * line.slope_mcse}
    return {"rate": line.slope, "rate_mcse": line.slope_mcse, **limits, "rate_theory": expected.slope}


def rate_table(table: pd.DataFrame, labels: list[str], critical: float) -> pd.DataFrame:
    """The slope of the logarithm of each quantity in log n, at each point."""
    return pd.DataFrame(
        {"quantity": quantity, **dict(zip(labels, point, strict=True)), **_rate(rows, quantity, critical)}
        for quantity in QUANTITIES
        for point, rows in table.groupby(labels, sort=False)
    )
