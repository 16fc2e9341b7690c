"""The default forecaster against five peers on the bundled data sets.

Each series is cut to its last 5,000 values. The last 40% are forecast one step ahead, with parameters estimated afresh
at 60, 70, 80 and 90%. CRPS is twice the mean pinball loss at the levels 0.01 to 0.99.

python -m tests.benchmarks.accuracy
"""

import warnings
from itertools import pairwise

import numpy as np
from arch import arch_model
from statsmodels.tsa.ar_model import ar_select_order

import tsdensity as tsd
from tests.benchmarks.measure import print_table

LEVELS = np.arange(1, 100) / 100
GJR = {"o": 1, "dist": "skewt"}


def from_arch(x, start, criterion, **options):
    """Quantiles and log densities."""
    selection = ar_select_order(x[:start], min(24, start // 5), ic=criterion)
    unit, order = selection.model.fit().resid.std(), len(selection.ar_lags or ())
    model = arch_model(x / unit, mean="AR", lags=order, rescale=False, **options)
    fit = model.fit(last_obs=start, disp="off", show_warning=False)
    forecast, shape = fit.forecast(start=start - 1, reindex=False), model.distribution
    mean, variance = unit * forecast.mean.to_numpy()[:-1], unit**2 * forecast.variance.to_numpy()[:-1]
    parameters = fit.params.to_numpy()[len(fit.params) - shape.num_params :]
    densities = shape.loglikelihood(parameters, x[start:] - mean[:, 0], variance[:, 0], individual=True)
    return mean + np.sqrt(variance) * shape.ppf(LEVELS, parameters), densities


def on_logs(x, start):
    quantiles, densities = from_arch(np.log(x), start, "bic", **GJR)
    return np.exp(quantiles), densities - np.log(x[start:])


def from_us(model, series, start):
    run = tsd.backtest(model, series, start=start, refit=None, progress=False)
    return run.forecasts.quantile(LEVELS).to_numpy(), run.forecasts.logpdf(run.observed).to_numpy()


def scores(series):
    """CRPS, mean log density and the 90% interval's coverage, by forecaster."""
    x, edges = series.to_numpy(), [len(series) * tenth // 10 for tenth in range(6, 11)]
    forecasters = {
        "auto": lambda start, end: from_us(tsd.AutoDensity(), series.iloc[:end], start),
        "one-lag kernel": lambda start, end: from_us(tsd.TransitionDensity(), series.iloc[:end], start),
        "AR": lambda start, end: from_arch(x[:end], start, "aic", vol="Constant"),
        "AR-GARCH-t": lambda start, end: from_arch(x[:end], start, "bic", dist="t"),
        "AR-GJR": lambda start, end: from_arch(x[:end], start, "bic", **GJR),
        **({"AR-GJR on logs": lambda start, end: on_logs(x[:end], start)} if x.min() > 0 else {}),
    }
    found = {}
    for name, forecaster in forecasters.items():
        quantiles, densities = map(np.concatenate, zip(*(forecaster(*span) for span in pairwise(edges)), strict=True))
        errors = x[edges[0] :, None] - quantiles
        crps = 2 * np.maximum(LEVELS * errors, (LEVELS - 1) * errors).mean()
        found[name] = crps, densities.mean(), np.mean((errors[:, 4] >= 0) & (errors[:, 94] <= 0))
    return found


def verdict(ratio):
    return "level" if abs(ratio - 1) < 0.005 else "win" if ratio < 1 else "**loss**"


def main():
    names = ("sunspots", "elnino", "tbill", "gdp_growth", "seattle_wind", "seattle_rain")
    data = {"`wti` returns": tsd.returns(tsd.datasets.load("wti")), **{f"`{n}`": tsd.datasets.load(n) for n in names}}
    rows, ratios = [], []
    for name, series in data.items():
        peers = scores(series.iloc[-5000:])
        crps, density, coverage = peers.pop("auto")
        best = min(peers, key=lambda peer: peers[peer][0])
        ratios.append(crps / peers[best][0])
        # The probability of a point mass cannot be set against a density.
        gain = "" if (series == 0).mean() > 0.05 else f"{density - max(score[1] for score in peers.values()):+.3f}"
        rows.append([name, best, f"{ratios[-1]:.3f}", verdict(ratios[-1]), gain, f"{coverage:.0%}"])
    rows.append(["Geometric mean", "", f"{np.exp(np.log(ratios).mean()):.3f}", "", "", ""])
    print_table(["Series", "Best peer", "CRPS ratio", "", "Log-score gain", "90% coverage"], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", tsd.SparseStateWarning)
    main()
