"""Plots of backtests."""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import MAX_ROWS, check_count
from tsdensity.evaluation.arguments import check_levels, lower_tail
from tsdensity.evaluation.comparison import loss_differences
from tsdensity.evaluation.losses import interval_levels
from tsdensity.evaluation.outcomes import stride
from tsdensity.evaluation.record import LEVELS, Backtest
from tsdensity.evaluation.traffic_light import BASEL_DAYS
from tsdensity.evaluation.verdicts import percent
from tsdensity.plots.style import (
    GREY,
    PALETTE,
    WIDE,
    dress,
    ink,
    label,
    legend,
    line_style,
    name_of,
    new_axes,
    new_figure,
    series_style,
    tint,
)
from tsdensity.plots.timeline import draw_series, place

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_BINS = _MOST_LAGS = 1000
_FAN_STEPS, _FEWEST_FANS = 200, 3
_CHANCE = "95% by chance"
_ZONES = {"green": "#009E73", "yellow": "#F0C800", "red": "#D52B00", "undefined": GREY}


def _with_gaps(record: Backtest, values: pd.Series) -> Floats:
    """A value for each origin that was due from the first to the last, NaN where there was no forecast."""
    rows = (record.positions - record.positions[0]) // stride(record.positions)
    full = np.full(rows[-1] + 1, np.nan)
    full[rows] = values
    return full


def plot_pit(record: Backtest, ax: "Axes | None" = None, bins: int | None = None) -> "Axes":
    """The histogram of the PITs, with the range that holds a bar 95% of the time if the forecasts are right.

    Where forecasts overlap, the range is that for as many as do not, which errs on the wide side.
    """
    from scipy.stats import binom

    apart = -(-len(record) // record.overlap)
    bins = (20 if apart >= 1000 else 10 if apart >= 50 else 5) if bins is None else bins
    heights, edges = np.histogram(record.pit(), check_count("bins", bins, _MOST_BINS, least=2), (0, 1), density=True)
    ax, (low, high) = new_axes(ax), np.multiply(binom.interval(0.95, apart, 1 / bins), bins / apart)
    ax.bar(edges[:-1], heights, 1 / bins, align="edge", color=tint(ax, 0.45), edgecolor=ax.get_facecolor())
    ax.axhline(1, color=ink(), linewidth=1, label="Uniform")
    ax.hlines([low, high], 0, 1, color=ink(), linewidth=0.8, linestyle="--", label=_CHANCE)
    ax.set(xlim=(0, 1), ylim=(0, 1.1 * max(high, heights.max())))
    label(ax, "Where outcomes fell in their forecasts", "Probability integral transform", "Density")
    legend(ax, below=True)
    return ax


def plot_autocorrelations(record: Backtest, ax: "Axes | None" = None, lags: int | None = None) -> "Axes":
    """Autocorrelations of the normal scores, which show missed levels, and of their squares: missed volatility.

    Forecasts h steps ahead overlap, so the range of chance starts at lag h and allows for the lags before it.
    """
    from statsmodels.tsa.stattools import acf

    scores, horizon = _with_gaps(record, record.normal_scores()), record.overlap
    lags = min(19 + horizon, len(scores) // 2) if lags is None else check_count("lags", lags, _MOST_LAGS)
    ax, steps, widening = new_axes(ax), np.arange(1, min(lags, len(scores) - 1) + 1), 1.0
    for k, (name, values) in enumerate({"Normal scores": scores, "Their squares": scores**2}.items()):
        if np.nanstd(values) > 1e-9:
            found = acf(values, nlags=len(steps), fft=True, missing="conservative")[1:]
            widening, style = max(widening, 1 + 2 * np.sum(found[: horizon - 1] ** 2)), series_style(k)
            ax.vlines(steps + 0.3 * (k - 0.5), 0, found, color=style["color"], linewidth=1)
            ax.plot(steps + 0.3 * (k - 0.5), found, linestyle="none", markersize=4, label=name, **style)
    reach, span = 1.96 * np.sqrt(widening / len(record)), [min(horizon - 0.5, len(steps) + 0.5), len(steps) + 0.5]
    ax.fill_between(span, -reach, reach, color=GREY, alpha=0.25, linewidth=0, label=_CHANCE)
    ax.axhline(0, color=ink(), linewidth=0.8)
    label(ax, "Whether one error predicts another", place(ax, pd.Index(steps, name="Lag"))[1], "Autocorrelation")
    legend(ax, below=True)
    return ax


def plot_risk(record: Backtest, ax: "Axes | None" = None, level: float = 0.01) -> "Axes":
    """The outcomes, the value at risk and its hits. A level above 0.5 means the upper tail."""
    risk, hits, (sign, chance) = record.value_at_risk(level), record.hits(level).to_numpy(), lower_tail(level)
    ax, targets, spacing = new_axes(ax, WIDE), record.positions + record.horizon, stride(record.positions)
    x, axis = place(ax, record.history.index[targets[0] : targets[-1] + 1 : spacing])
    width = 1.0 if len(record) < 1000 else 0.6
    draw_series(ax, x, _with_gaps(record, record.observed), color="#B0B0B0", linewidth=width, label="Outcome")
    draw_series(ax, x, _with_gaps(record, risk), color=PALETTE[0], linewidth=width + 0.2, label="Value at risk")
    marks: dict[str, Any] = {"markersize": 7 if hits.sum() < 200 else 4, "mew": 0.4, "mec": ax.get_facecolor()}
    at, outcomes = x[(targets - targets[0]) // spacing][hits], record.observed.to_numpy()[hits]
    ax.plot(
        at, outcomes, "v" if sign > 0 else "^", color=PALETTE[1], label="Hit", rasterized=hits.sum() > 5000, **marks
    )
    count = f"{hits.sum():,} hit{'s' * int(hits.sum() != 1)}, against {chance * len(record):,.1f} expected"
    summed = f", summed over {record.horizon:,} steps" * (record.schedule.cumulative and record.horizon > 1)
    label(ax, f"{percent(level)} value at risk: {count}", axis, name_of(record.history.name, "Value") + summed)
    legend(ax, below=True)
    return ax


def plot_fans(
    record: Backtest, ax: "Axes | None" = None, coverage: ArrayLike = (0.5, 0.9), fans: int | None = None
) -> "Axes":
    """The latest `fans` forecasts that do not overlap, against the outcomes. By default they span about 200 steps.

    For sums, and for forecasts from elsewhere, each target has the band of its own forecast.
    """
    horizon = 1 if record.schedule.cumulative or not record.can_score_steps else record.horizon
    fans = max(_FAN_STEPS // horizon, _FEWEST_FANS) if fans is None else check_count("fans", fans, MAX_ROWS)
    coverages = sorted(check_levels("coverage", coverage), reverse=True)
    levels = [0.5, *(level for each in coverages for level in interval_levels(each))]
    record, origins = record.over_all_steps() if horizon > 1 else record, list[int]()
    for origin in record.positions[::-1].tolist():
        if len(origins) < fans and (not origins or origin <= origins[-1] - horizon):
            origins.append(origin)
    first, stop = origins[-1] + record.horizon - horizon + 1, origins[0] + record.horizon + 1
    table, observed = np.full((stop - first, len(levels)), np.nan), record.history.values[first:stop].copy()
    for each in record._by_horizon[-horizon:]:
        if len(rows := np.flatnonzero(np.isin(each.positions, origins))):
            targets = each.positions[rows] + each.horizon - first
            table[targets] = each.forecasts.distribution.take(rows).quantile(np.array([levels]))
            observed[targets] = each.observed.to_numpy()[rows]
    shown = np.flatnonzero(~np.isnan(table[:, 0])) if horizon == 1 else np.arange(len(table))
    ax = new_axes(ax, WIDE)
    (x, axis), table = place(ax, record.history.index[first + shown]), table[shown]
    starts = np.array(origins[::-1]) + 1 - first if horizon > 1 else np.zeros(1, int)
    for number, rows in enumerate(np.split(np.arange(len(x)), starts[1:])):
        for k, share in enumerate(coverages):
            colour, name = tint(ax, 0.25 + 0.5 * k / len(coverages)), f"{percent(share)} interval" * (not number)
            ax.fill_between(x[rows], *table[rows, 2 * k + 1 : 2 * k + 3].T, color=colour, linewidth=0, label=name)
        ax.plot(x[rows], table[rows, 0], color=PALETTE[0], linewidth=1.2, label="Median" * (not number))
    draw_series(ax, x, observed[shown], color=ink(), linewidth=1, label="Outcome")
    steps = f"1 to {horizon:,} steps" if horizon > 1 else f"{record.horizon:,} step{'s' * (record.horizon > 1)}"
    label(ax, f"Past forecasts, {steps} ahead", axis, name_of(record.history.name, "Value"))
    legend(ax, below=True)
    return ax


def plot_traffic_light(
    record: Backtest, ax: "Axes | None" = None, level: float = 0.01, days: int = BASEL_DAYS
) -> "Axes":
    """The number of hits among the latest forecasts through time, filled in the colour of its Basel zone."""
    lights, ax = record.rolling_traffic_light(level, days), new_axes(ax, WIDE)
    x, axis = place(ax, lights.index)
    ax.step(x, lights["hits"], where="post", color=ink(), linewidth=1)
    # The band below zero shows the zone where there is no hit.
    bottom = -0.05 * max(lights["hits"].max(), 1)
    for zone, colour in _ZONES.items():
        if (inside := (lights["zone"] == zone).to_numpy()).any():
            until_next = inside | np.append(False, inside[:-1])
            heights = np.where(inside, lights["hits"], bottom)
            style: dict[str, Any] = {"step": "post", "color": colour, "alpha": 0.6, "linewidth": 0}
            ax.fill_between(x, bottom, heights, until_next.tolist(), label=zone.capitalize(), **style)
    label(ax, f"Traffic light at {percent(level)}", axis, f"Hits in the last {lights['days'].max():,} forecasts")
    legend(ax, below=True)
    return ax


def plot_score_differences(
    backtests: Mapping[Any, Backtest],
    ax: "Axes | None" = None,
    score: str = "crps",
    reference: Hashable = None,
    **options: Any,
) -> "Axes":
    """The running sum of each backtest's loss less the reference's. A line rises while the reference does better.

    The arguments are those of `compare`. A line ends where a loss is infinite.
    """
    reference, differences = loss_differences(backtests, score, reference, **options)
    ax = new_axes(ax, WIDE)
    x, axis = place(ax, differences.index)
    for k, (name, column) in enumerate(differences.items()):
        is_finite = np.isfinite(column.to_numpy())
        ending = "" if is_finite.all() else f" (infinite at {name_of(column.index[is_finite.argmin()])})"
        total = np.cumsum(np.where(is_finite, column, np.nan))
        draw_series(ax, x, total, label=name_of(name) + ending, **line_style(k))
    ax.axhline(0, color=ink(), linewidth=0.8)
    name = name_of(reference)
    label(ax, f"Lead of {name} over each rival: rising while it does better", axis, f"Summed difference in {score}")
    legend(ax, below=True)
    return ax


def plot_backtest(
    record: Backtest, figure: "Figure | None" = None, level: float | None = None, **comparison: Any
) -> "Figure":
    """The value at risk for returns or a given `level`, and else past fans; the PITs; and their autocorrelations.

    Given its arguments, it has `plot_score_differences` too.
    """
    rows = [["risk", "risk"], ["pit", "lags"], *[["scores", "scores"]] * bool(comparison)]
    figure = new_figure(figure, (9.6, 3.3 * len(rows)))
    axes = {name: dress(ax) for name, ax in figure.subplot_mosaic(rows).items()}  # type: ignore[arg-type]
    if levels := record.risk_levels(level):
        plot_risk(record, axes["risk"], levels[0])
    else:
        plot_fans(record, axes["risk"])
    plot_pit(record, axes["pit"])
    plot_autocorrelations(record, axes["lags"])
    if comparison:
        plot_score_differences(ax=axes["scores"], level=levels[:1] or LEVELS[0], **comparison)
    return figure
