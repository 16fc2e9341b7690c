"""numpy's default quantiles without its argument checks, which on a short series cost ten times the sorting."""

import numpy as np

from tsdensity._util.arrays import Floats


def quantile(values: Floats, level: float) -> float:
    """Of at least one number, none NaN."""
    ordered = np.sort(values)
    row, share = divmod(level * (len(ordered) - 1), 1)
    below = float(ordered[int(row)])
    return below + share * (float(ordered[int(row) + 1]) - below) if share else below


def order_statistic(values: Floats, level: float = 0.5) -> float:
    """The nearest value, without interpolation."""
    rank = round(level * (len(values) - 1))
    return float(np.partition(values, rank)[rank])


def median(values: Floats) -> float:
    return quantile(values, 0.5)


def column_medians(table: Floats) -> Floats:
    """Of each column without its NaN."""
    ordered, counts, columns = np.sort(table, axis=0), (~np.isnan(table)).sum(axis=0), np.arange(table.shape[1])
    return (ordered[(counts - 1) // 2, columns] + ordered[counts // 2, columns]) / 2
