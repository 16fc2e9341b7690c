"""Redraws docs/images: `python -m tests.images`, or with names such as `fan band` for some of them."""

import io
import sys
from functools import cache, partial
from pathlib import Path

from PIL import Image

import tsdensity as tsd
from tests.test_docs import BLOCK
from tsdensity.plots.files import on_axes, render
from tsdensity.plots.style import USUAL, WIDE, new_grid

FOLDER = Path(__file__).parents[1] / "docs" / "images"


@cache
def kernel():
    return tsd.TransitionDensity(bounds=(0, None)).fit(tsd.datasets.load("sunspots"))


@cache
def study():
    process, points = tsd.processes.AR(0.5, 0.75**0.5), [(0, 0), (1.5, 0), (0.5, 1)]
    return tsd.monte_carlo(process, None, [500, 1_500, 5_000, 15_000], points, 2_000, integrated=False)


def oil():
    return tsd.returns(tsd.datasets.load("wti"))


def side_by_side(figure, *plots):
    for plot, ax in zip(plots, new_grid(figure, len(plots), 2, (5.2, 3.6))[1], strict=True):
        plot(ax)


def fan(figure):
    on_axes(tsd.forecast(tsd.datasets.load("sunspots"), horizon=13).plot, WIDE)(figure)


def densities(figure):
    side_by_side(figure, tsd.forecast(oil()).plot, kernel().given([20, 80, 140]).plot)


def transitions(figure):
    side_by_side(figure, kernel().plot, kernel().plot_regions)


def dynamics(figure):
    side_by_side(figure, kernel().plot_contours, kernel().impulse_response(50, 12, start=20).plot)


def band(figure):
    side_by_side(figure, partial(kernel().plot_band, z=60), kernel().plot_criterion)


def volatility(figure):
    fit = tsd.AutoDensity().fit(oil())
    side_by_side(figure, partial(tsd.plots.plot_volatility, fit), partial(tsd.plots.plot_news_impact, fit))


def effects(figure):
    names = {}
    for block in BLOCK.findall((FOLDER.parent / "tasks" / "sales.md").read_text("utf-8"))[:2]:
        exec(block, names)
    on_axes(names["fit"].plot_effects, USUAL)(figure)


def backtest(figure):
    models = {"riskmetrics": tsd.RiskMetrics(), "historical": tsd.HistoricalSimulation(), "ar": tsd.GaussianAR()}
    records = {name: tsd.backtest(model, oil()["2007":]) for name, model in models.items()}
    tsd.plots.plot_backtest(records["riskmetrics"], figure, backtests=records)


def of_study(kind, figure):
    on_axes(getattr(study(), f"plot_{kind}"), USUAL)(figure)


DRAWINGS = {
    draw.__name__: draw for draw in (fan, densities, transitions, dynamics, band, volatility, effects, backtest)
} | {f"study-{kind}": partial(of_study, kind) for kind in ("bias", "variance", "qq", "coverage")}

if __name__ == "__main__":
    for name in sys.argv[1:] or DRAWINGS:
        image = Image.open(io.BytesIO(render(DRAWINGS[name], "png", dpi=150 if name == "fan" else 100)))
        image.convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE).save(FOLDER / f"{name}.png", optimize=True)
