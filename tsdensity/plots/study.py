"""Plots of a Monte Carlo study. Error bars reach two Monte Carlo standard errors."""

from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from tsdensity._util.errors import InputError
from tsdensity.plots.style import GREY, MARKERS, label, legend, name_of, new_axes, series_style
from tsdensity.theory.studies.study import Study

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMED, _MOST_QUANTILES = 12, 200


def _series(study: Study) -> Iterator[tuple[Study, int, dict[str, Any]]]:
    """Each model's study with the number of each point, and how that pair is drawn.

    Of several models, each has a colour and each point a marker.
    """
    for (place, one), (point, name) in product(enumerate(study.models.values()), enumerate(study.point_names)):
        style = series_style(point) | {"linestyle": "none", "markersize": 4}
        if len(study.models) > 1:
            yield one, point, style | {"color": series_style(place)["color"]}
        else:
            yield one, point, style | {"label": name if point < _MOST_NAMED else None}


def _legend(study: Study, ax: "Axes") -> None:
    if len(study.models) > 1:
        for place, model in enumerate(study.models):
            ax.fill_between([], [], color=series_style(place)["color"], label=name_of(model))
        for point, name in enumerate(study.point_names[: len(MARKERS)]):
            ax.plot([], [], MARKERS[point], color=GREY, markersize=4, label=name)
    legend(ax, f"({', '.join(study.points.names)})")


def _against_n(study: Study, ax: "Axes | None", column: str, lines: dict[str, tuple[str, str]]) -> "Axes":
    """The size of a column at each point, and lines for other columns, given with their names and dashes."""
    if study.table[column].isna().all():
        raise InputError(f"The study has no {column} to plot: the model gives none, or every replication failed.")
    ax, count = new_axes(ax), len(study.points) * len(study.models)
    drawn = {name: line for name, line in lines.items() if study.table[name].notna().any()}
    for place, (one, point, style) in enumerate(_series(study)):
        rows: pd.DataFrame = one.table.iloc[point :: len(study.points)]
        # Points are set a little apart, so that their bars do not hide each other.
        n = rows["n"] * 1.2 ** ((place + 0.5) / count - 0.5)
        size, reach = rows[column].abs(), 2 * rows[f"{column}_mcse"].fillna(0)
        bars = [reach.clip(upper=size), reach.clip(upper=1 - size)] if column == "coverage" else reach
        ax.errorbar(n, size, bars, elinewidth=1, **style)
        for name, (_, dashes) in drawn.items():
            marker = "_" if len(rows) == 1 else ""
            ax.plot(n, rows[name].abs(), dashes, color=style["color"], linewidth=1, marker=marker, markersize=14)
    for name, dashes in drawn.values():
        ax.plot([], [], dashes, color=GREY, linewidth=1, label=name)
    ax.set_xscale("log")
    ax.set_xticks(study.sizes, [f"{n:,}" for n in study.sizes])
    ax.set_xticks([], minor=True)
    return ax


def _on_log_axes(study: Study, ax: "Axes", column: str, title: str) -> "Axes":
    ax.set_yscale("log")
    if (study.table[column].abs() <= 2 * study.table[f"{column}_mcse"]).any():
        # A figure that cannot be told from zero would stretch the axis without end.
        ax.set_ylim(bottom=max(study.table[f"{column}_mcse"].min() / 4, ax.get_ylim()[1] * 1e-6))
    label(ax, title, "Transitions, n", "Absolute bias" if column == "bias" else "Variance")
    _legend(study, ax)
    return ax


def plot_bias(study: Study, ax: "Axes | None" = None) -> "Axes":
    """The size of the bias against n on log axes, beside Lemma 1."""
    ax = _against_n(study, ax, "bias", {"bias_theory": ("Lemma 1", "-")})
    return _on_log_axes(study, ax, "bias", "Simulated bias")


def plot_variance(study: Study, ax: "Axes | None" = None) -> "Axes":
    """The variance against n on log axes, beside the theory and its leading term."""
    lines = {"variance_theory": ("Theory", "-"), "variance_leading": ("Leading term", ":")}
    return _on_log_axes(study, _against_n(study, ax, "variance", lines), "variance", "Simulated variance")


def plot_coverage(study: Study, ax: "Axes | None" = None) -> "Axes":
    """The coverage of an interval around each estimate against n, beside the theory and the level."""
    request = study.plan.request
    ax = _against_n(study, ax, "coverage", {"coverage_theory": ("Theory", "-")} if len(study.models) == 1 else {})
    ax.axhline(request.coverage, color=GREY, linestyle="--", linewidth=1, label="Nominal")
    interval = "the plain interval" if request.interval == "plain" else f"the estimate ± {request.pointwise:.2f} s.d."
    label(ax, f"Coverage of {interval}", "Transitions, n", "Share that held the truth")
    _legend(study, ax)
    return ax


def plot_qq(study: Study, ax: "Axes | None" = None, n: int | None = None) -> "Axes":
    """Quantiles of the standardised error against normal ones. Bias shifts them off the line."""
    scores, ax = {one: one.standardised(n) for one in study.models.values()}, new_axes(ax)
    edge = -ndtri(0.5 / study.replications)
    for one, point, style in _series(study):
        ordered = np.sort(scores[one].iloc[:, point].dropna())
        normal = ndtri((np.arange(len(ordered)) + 0.5) / len(ordered))
        shown = np.unique(np.searchsorted(normal[:-1], np.linspace(-edge, edge, _MOST_QUANTILES)))[: len(ordered)]
        style["markersize"] = 2.5
        ax.plot(normal[shown], ordered[shown], **style)
    ax.axline((0, 0), slope=1, color=GREY, linestyle="--", linewidth=1, label="N(0, 1)")
    label(ax, f"Standardised error at n = {n or study.sizes[-1]:,}", "Normal quantile", "Simulated quantile")
    _legend(study, ax)
    return ax
