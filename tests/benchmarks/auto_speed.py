"""A default fit and 10-step forecast against arch's AR-GJR model with skewed t errors and 10,000 paths.

python -m tests.benchmarks.auto_speed
"""

import numpy as np
from arch import arch_model

import tsdensity as tsd
from tests.benchmarks.measure import print_table, seconds, seconds_and_megabytes
from tests.support import autoregression, garch


def peer(x):
    fit = arch_model(x, mean="AR", lags=1, o=1, dist="skewt", rescale=False).fit(disp="off")
    fit.forecast(horizon=10, method="simulation", simulations=10_000, reindex=False)


def ours(x):
    tsd.forecast(x, 10).quantile([0.05, 0.5, 0.95])


def main():
    series = {
        "WTI returns": tsd.returns(tsd.datasets.load("wti")).to_numpy()[-5000:],
        "Positive and skewed (six members)": np.exp(0.5 * autoregression(5000)),
        **{f"GARCH returns, {n:,}": garch(n)[0] for n in (5000, 50_000, 500_000)},
    }
    # First, since a child's peak memory starts from its parent's.
    memory, rows = [seconds_and_megabytes(ours, x)[1] for x in series.values()], []
    for (name, x), megabytes in zip(series.items(), memory, strict=True):
        theirs, own = (seconds(lambda work=work, x=x: work(x), 3 if len(x) < 10_000 else 1) for work in (peer, ours))
        rows.append(
            [
                name.partition(",")[0],
                f"{len(x):,}",
                f"{theirs:.2f}",
                f"{own:.2f}",
                f"{own / theirs:.1f}",
                f"{megabytes:.0f}",
            ]
        )
    print_table(["Series", "n", "`arch`, CPU seconds", "tsdensity", "Times as long", "Peak MB"], rows)


if __name__ == "__main__":
    main()
