"""Write the sample files of the present format, which every later release must open.

    python -m tests.io.saved.samples [--replace]

`--replace` is only for a format that no release has written yet.
"""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import tsdensity as tsd
from tests.io.saved.cases import INDEXES, NAMES, SIZE, series
from tests.support import autoregression, garch
from tsdensity.adapters.chronos import Chronos
from tsdensity.io.saved.records import VERSION
from tsdensity.io.saved.tree import ESTIMATED, ESTIMATED_FIELDS, KINDS
from tsdensity.models import mean, volatility
from tsdensity.models.joint.model import JointFit
from tsdensity.models.joint.portfolio import PortfolioFit
from tsdensity.models.transition.pairs import PairsFit
from tsdensity.models.transition.vector import VectorTransitionFit

FOLDER = Path(__file__).parents[2] / "data" / "saved"
LEVELS = [0.1, 0.5, 0.9]


def present_format():
    return {name: sorted(kind.fields) for name, kind in KINDS.items()} | {ESTIMATED: sorted(ESTIMATED_FIELDS)}


def fits():
    x, exog = series(), series(name="wind", seed=1)
    returns = pd.Series(garch(400)[0], pd.bdate_range("2020-01-01", periods=400))
    days = pd.date_range("2021-01-01", periods=220)
    offers = pd.DataFrame(
        {"offer": np.resize(["none", "none", "big", "none", "small"], 220), "price": autoregression(220)}, days
    )
    sales = (
        series(days)
        + 5 * (offers["offer"] == "big")
        - offers["price"]
        - 4 * (days.day == 1)
        - 3 * (days.day_of_week > 4)
    )[:-10]
    yield "kernel", tsd.TransitionDensity(bandwidth=tsd.PlugIn(), bounds=(0, None)).fit(x)
    yield "kernel with exog", tsd.TransitionDensity([1, 3], bandwidth=tsd.CrossValidation("ml")).fit(x, exog)
    yield "kernel auto", tsd.TransitionDensity(bandwidth=tsd.AutoBandwidth()).fit(x)
    yield "kernel by state", tsd.TransitionDensity(bandwidth=tsd.LocalPlugIn()).fit(x)
    yield "kernel by point", tsd.TransitionDensity(bandwidth=tsd.LocalPlugIn(pointwise=True)).fit(x)
    yield "kernel recursive", tsd.TransitionDensity(bandwidth=tsd.Recursive()).fit(x)
    yield "kernel bivariate", tsd.TransitionDensity(kernel=tsd.BivariateKernel()).fit(x)
    yield "kernel panel", tsd.TransitionDensity().fit_panel({"a": x, "b": exog}, lead=2)
    yield "kernel vector", tsd.TransitionDensity(shear="auto").fit(pd.DataFrame({"a": x, "b": exog}))
    rivals = {"quantile regression": tsd.QuantileRegression(), "vasicek": tsd.Vasicek(), "cir": tsd.CIR()}
    yield from ((name, model.fit(x)) for name, model in rivals.items())
    yield "gaussian ar with exog", tsd.GaussianAR(1).fit(x, exog)
    yield "pool of rivals", tsd.Pool(list(rivals.values()), weights=[1, 1, 1]).fit(x)
    yield "kernel neighbours", tsd.TransitionDensity(bandwidth=tsd.NearestNeighbours(10)).fit(x)
    yield "pairs with categories", tsd.TransitionDensity().fit_pairs(x, exog.round().astype(int).astype("category"))
    table = pd.DataFrame({"a": returns[:150], "b": 0.6 * returns[:150] + 0.8 * garch(150, 1)[0]})
    yield "joint", tsd.JointDensity(tsd.AutoDensity(mean="zero")).fit(table)
    yield "portfolio", tsd.Portfolio({"a": 1, "b": 2}, tsd.JointDensity(tsd.RiskMetrics())).fit(table)
    yield "backtest", tsd.backtest(tsd.FilteredDensity(), x, start=50)
    yield "direct", tsd.DirectDensity().fit(x)
    yield "panel", tsd.fit_panel({"a": x, "b": exog}, tsd.FilteredDensity())
    # A backtest holds the model's name alone, so this sample opens without the extra.
    pretrained = tsd.Pool([Chronos("amazon/chronos-bolt-tiny"), tsd.AutoDensity(pretrained="amazon/chronos-2")])
    yield "backtest with pretrained names", replace(tsd.backtest(tsd.GaussianAR(), x, start=50), model=pretrained)
    yield "kernel pilot", tsd.TransitionDensity(bandwidth=tsd.PilotPlugIn(), bounds=[None, None]).fit(x)
    yield "pairs", tsd.TransitionDensity(method="wnw", bandwidth=tsd.PowerLaw()).fit_pairs(x, exog)
    yield "auto seasonal", tsd.AutoDensity().fit(tsd.datasets.load("elnino")[-120:])
    yield "auto returns", tsd.AutoDensity().fit(returns)
    yield "auto zeros", tsd.AutoDensity(bounds=(0, None)).fit(tsd.datasets.load("seattle_rain")[-150:])
    yield "auto with exog", tsd.AutoDensity().fit(x, exog)
    yield "auto with holidays", tsd.AutoDensity(holidays=["DE", "2021-08-02"]).fit(sales, known_exog=offers)
    others = {
        "har": tsd.HAR(),
        "seasonal naive": tsd.SeasonalNaive(),
        "filtered historical": tsd.FilteredHistoricalSimulation(),
    }
    yield from ((name, model.fit(x)) for name, model in others.items())
    baselines = [tsd.GaussianAR(), tsd.HistoricalSimulation(), tsd.RiskMetrics(), *others.values()]
    members = [
        tsd.ShearedDensity(),
        tsd.PlainDensity(),
        tsd.LevelDensity(),
        tsd.TrendDensity(),
        tsd.RandomWalkDensity(),
    ]
    yield "pool", tsd.Pool([*baselines, *members, tsd.LocalLinearDensity()]).fit(x)
    means = [mean.Autoregression(2), mean.ConstantMean(), mean.ZeroMean(), mean.LocalLevel(), mean.DampedTrend()]
    means += [mean.RandomWalk(), mean.LocalLinear()]
    scales = [volatility.ConstantVolatility(), volatility.ComponentVolatility()]
    filtered = [tsd.FilteredDensity(mean=each, volatility=scales[k % 2]) for k, each in enumerate(means)]
    yield "pool of filters", tsd.Pool(filtered, weights=range(1, 8)).fit(x - 10)
    yield "historical", tsd.HistoricalSimulation().fit(x)
    yield "gaussian ar", tsd.GaussianAR().fit(x)
    riskmetrics = tsd.RiskMetrics().fit(x)
    yield "riskmetrics", riskmetrics
    yield "names", replace(riskmetrics, history=replace(riskmetrics.history, name=NAMES))
    for name, (index, freq) in INDEXES.items():
        yield (
            f"index {name}",
            tsd.RiskMetrics().fit(series(index[-(SIZE if name == "trading bars" else 20) :]), freq=freq),
        )


def behaviour(fit):
    """What a fit must go on doing: `labels` and `exact` to the digit, `simulated` to within the noise of its paths."""
    if isinstance(fit, PairsFit):
        return {"labels": list(fit.variables), "exact": fit.given([10]).quantile(LEVELS).to_numpy().tolist()}
    if isinstance(fit, VectorTransitionFit):
        exact, simulated = fit.pdf([[9, 10], [10, 10]], [10, 10]), fit.forecast(2)["a"].quantile(LEVELS)
        return {"labels": [str(simulated.index[0])], "exact": exact.tolist(), "simulated": simulated.iloc[1].tolist()}
    if isinstance(fit, tsd.Backtest):
        return {
            "labels": list(map(str, fit.observed.index)),
            "exact": [*fit.forecasts.quantile(LEVELS).to_numpy().tolist(), fit.loss("crps").tolist()[:3]],
        }
    if isinstance(fit, JointFit | PortfolioFit):
        joint = getattr(fit, "joint", fit).forecast()
        exact, together = joint["a"].quantile(LEVELS), joint.portfolio({"a": 1, "b": 1}).quantile(LEVELS)
        return {
            "labels": [str(exact.index[0])],
            "exact": exact.to_numpy().tolist(),
            "simulated": together.iloc[0].tolist(),
        }
    fit = fit["b"] if isinstance(fit, tsd.PanelFit) else fit
    history = fit.history
    exog = history.exog[-1:] if history.exog_names else None
    forecast, later = fit.forecast(2, exog=exog), fit.append(history.values[-2:-1], exog).forecast()
    first, second = forecast.quantile(LEVELS).to_numpy().tolist()
    return {
        "labels": [str(label) for label in (len(history), history.index[0], *history.future(6)[::5], *later.index)],
        "exact": [first, *later.quantile(LEVELS).to_numpy().tolist()],
        "simulated": second,
    }


def main():
    folder = FOLDER / f"v{VERSION}"
    if folder.exists() and sys.argv[1:] != ["--replace"]:
        sys.exit(f"{folder} exists. Raise VERSION, or pass --replace if no release has written this format.")
    samples = {f"{name.replace(' ', '_')}.tsd": fit for name, fit in fits()}
    expected = {name: behaviour(fit) for name, fit in samples.items()}
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, fit in samples.items():
        fit.save(folder / name)
    for name, table in (("format.json", present_format()), ("expected.json", expected)):
        lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in table.items())
        (folder / name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
