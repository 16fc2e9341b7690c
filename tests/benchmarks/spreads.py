"""Portfolios from one joint fit, against the default model on each portfolio's own history.

python -m tests.benchmarks.spreads FILE.csv levels|returns|prices HORIZONS ORIGINS [PORTFOLIO ...]

The file has dates and a column for each series. HORIZONS is such as 1,10,60. Forecasts start from ORIGINS evenly spaced
rows of the second half, and both models are fitted three times. A portfolio is such as wti=1,brent=-1, or "equal".
"""

import sys

import numpy as np
import pandas as pd

import tsdensity as tsd
from tests.benchmarks.measure import print_table

FITS = 3


def losses(frame, portfolios, horizons, origins, cumulative):
    """(origins, joint and own, portfolios, horizons) of the CRPS."""
    series, table = [frame @ weights for weights in portfolios], []
    for block in np.array_split(origins, FITS):
        fits = [tsd.JointDensity().fit(frame[: block[0]]), *(tsd.AutoDensity().fit(x[: block[0]]) for x in series)]
        for origin in block:
            fits = [fit.append(data[:origin]) for fit, data in zip(fits, [frame, *series], strict=True)]
            joint = fits[0].forecast(horizons[-1], cumulative, steps=horizons)
            own = [fit.forecast(horizons[-1], cumulative).iloc[horizons - 1] for fit in fits[1:]]
            outcomes = [(x[origin:].cumsum() if cumulative else x[origin:]).iloc[horizons - 1] for x in series]
            forecasts = [[joint.portfolio(weights) for weights in portfolios], own]
            table.append(
                [[f.crps(y.set_axis(f.index)) for f, y in zip(each, outcomes, strict=True)] for each in forecasts]
            )
    print(*fits[0].summary().notes, sep="\n")
    return np.array(table)


def main(path, kind, horizons, count, *names):
    frame, horizons = pd.read_csv(path, index_col=0).dropna(), np.array(horizons.split(","), int)
    frame = (100 * np.log(frame[(frame > 0).all(axis=1)]).diff()[1:] if kind == "prices" else frame).reset_index(
        drop=True
    )
    held = [
        dict.fromkeys(frame, 1) if name == "equal" else dict(part.split("=") for part in name.split(","))
        for name in names
    ]
    portfolios = [pd.Series(each, frame.columns).astype(float).fillna(0) for each in held]
    origins = np.linspace(len(frame) // 2, len(frame) - horizons[-1], int(count)).astype(int)
    joint, own = losses(frame, portfolios, horizons, origins, kind != "levels").mean(axis=0)
    print_table(
        ["Portfolio", *map(str, horizons)],
        [[name, *(f"{r:.3f}" for r in row)] for name, row in zip(names, joint / own, strict=True)],
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
