"""The report of a forecast."""

from functools import partial

import numpy as np
import pandas as pd

from tsdensity import plots
from tsdensity.distributions.outline import Outline
from tsdensity.distributions.predictive import Predictive
from tsdensity.models.base import Fit
from tsdensity.models.transition.conditional import ConditionalDensity
from tsdensity.plots.files import on_axes
from tsdensity.plots.style import WIDE
from tsdensity.report.page import HALF, Html, Page, facts, paragraph, picture, points, summary_tables, table
from tsdensity.series.labels import show_label

_NAMED_MASSES, _LEAST_MASS = 3, 0.005
"""A sentence names the few largest point masses, of those that do not round to 0%."""


def _masses(outline: Outline, places: int) -> str:
    """The point masses in sentences. Every count has one, so of counts only zero is named."""
    is_named = (outline.sizes == 1) & (outline.masses >= _LEAST_MASS)
    if outline.is_lattice:
        is_named &= outline.first == 0
    values, masses = outline.first[is_named], outline.masses[is_named]
    return "".join(
        f" Exactly {_exact(values[k], places)} has a probability of {masses[k]:.0%}."
        for k in np.argsort(-masses, kind="stable")[:_NAMED_MASSES]
    )


def _exact(value: float, places: int) -> str:
    return np.format_float_positional(value, max(places, 6), trim="-") if value else "zero"


def _outlook(row: Predictive) -> str:
    """One row in a sentence, to about a hundredth of its spread."""
    lower, median, upper = row.quantile([0.05, 0.5, 0.95]).iloc[0]
    spread = (upper - lower) or row.std().item() or abs(median) or 1
    places = max(2 - int(np.floor(np.log10(spread))), 0)
    outline = row.distribution.outline()
    if not outline.knots.size and (outline.first % 1 == 0).all():
        places = 0
    lower, median, upper = (f"{value:z,.{places}f}" for value in (lower, median, upper))
    when = f"{'step ' * (row.index.dtype.kind == 'i' and row.index.name in (None, 'step'))}{show_label(row.index[0])}"
    subject = f"the sum up to {when}" if row.origin and row.origin.cumulative else when
    return (
        f"For {subject} the median is {median}, and the 90% interval is {lower} to {upper}.{_masses(outline, places)}"
    )


def _model_pictures(fit: Fit) -> list[Html]:
    if isinstance(fit, ConditionalDensity):
        caption = "The shortest regions that hold the next value, for each present one."
        return [picture(on_axes(fit.plot_regions, WIDE), caption)]
    if not hasattr(fit, "volatility") or not fit.volatility().std() > 1e-9 * fit.volatility().mean():
        return []
    caption = "The standard deviation of each value, given those before it."
    return [picture(on_axes(partial(plots.plot_volatility, fit), WIDE), caption)]


def forecast_page(fit: Fit, forecast: Predictive, results: pd.DataFrame) -> Page:
    """The last step in words, then the pictures, the table of `results` and the model."""
    fan = "The latest values, then the median and the central intervals of each forecast."
    pictures = [picture(on_axes(partial(plots.plot_fan, forecast), WIDE), fan)]
    if len(forecast) == 1:
        pictures.append(picture(on_axes(forecast.plot, WIDE), "The whole distribution."))
    else:
        for row, caption in ((0, "The distribution of the first step."), (-1, "That of the last step.")):
            pictures.append(picture(on_axes(forecast.iloc[row].plot, HALF), caption, half=True))
    key = "A column such as q0.05 is a quantile. One such as es0.05 is the expected shortfall: the mean beyond it."
    reasons = [_outlook(forecast.iloc[0])] if len(forecast) > 1 else []
    reasons.append("This page does not test the model. For that, run tsdensity backtest on the same input.")
    summary = fit.summary()
    sections = {
        "Forecast": pictures,
        "Table": [paragraph(key), table(results)],
        f"Model: {summary.title}": [
            facts(summary.facts),
            *summary_tables(summary.tables),
            points(summary.notes),
            *_model_pictures(fit),
        ],
    }
    title = "Forecast" if forecast.name is None else f"Forecast of {forecast.name}"
    return Page(title, _outlook(forecast.iloc[-1]), reasons, sections)
