"""A portfolio's risk in money, as a table and as a page."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Ints
from tsdensity._util.held_warnings import held_warnings
from tsdensity.distributions.predictive import Predictive
from tsdensity.evaluation.backtesting import backtest
from tsdensity.evaluation.record import Backtest
from tsdensity.evaluation.traffic_light import BASEL_DAYS
from tsdensity.evaluation.verdicts import percent
from tsdensity.models.joint.forecast import JointForecast
from tsdensity.models.joint.model import JointFit
from tsdensity.models.joint.portfolio import Portfolio
from tsdensity.models.joint.weights import gain
from tsdensity.plots.files import on_axes
from tsdensity.plots.joint import with_commas
from tsdensity.plots.style import PALETTE, WIDE, label, legend
from tsdensity.report.page import HALF, Html, Page, Tone, facts, paragraph, picture, table
from tsdensity.series.labels import show_label
from tsdensity.series.table import frame_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POSITIONS, _MOST_STRESSED = 15, 3
"""The page lists those that contribute most. The command's table has all."""

_TONES: dict[str, Tone] = {"green": "plain", "red": "fault"}


@dataclass(frozen=True, eq=False)
class Risk:
    """Positions, and what they may lose.

    Attributes:
        returns: The cumulative forecast of the percent log returns, at step 1 and at each horizon.
        gains: The same in money.
        horizons: In steps, ascending.
        level: That of the value at risk.
        shortfall: That of the expected shortfall and the contributions.
    """

    fit: JointFit
    returns: JointForecast
    gains: JointForecast
    amounts: pd.Series
    horizons: Ints
    level: float
    shortfall: float

    @property
    def _rows(self) -> Ints:
        return np.array([self.gains.row_of(horizon) for horizon in self.horizons])

    @cached_property
    def total(self) -> Predictive:
        """The portfolio's profit and loss at each horizon."""
        return replace(self.gains.portfolio().iloc[self._rows], name="Profit and loss")

    @cached_property
    def table(self) -> pd.DataFrame:
        """For each horizon, a row for the portfolio and then one for each position."""
        rows = self._rows
        # From the same draws as the total, so that a portfolio of one position equals that position.
        forecasts = [self.total, *(self.gains.portfolio({name: 1}).iloc[rows] for name in self.amounts.index)]
        shares = self.gains.contributions(level=self.shortfall).iloc[rows].to_numpy()
        columns = {
            "value": np.tile([self.amounts.sum(), *self.amounts], (len(rows), 1)),
            "value_at_risk": np.transpose([each.quantile(self.level) for each in forecasts]),
            "expected_shortfall": np.transpose([each.expected_shortfall(self.shortfall) for each in forecasts]),
            "contribution": np.column_stack([shares.sum(axis=1), shares]),
        }
        index = pd.MultiIndex.from_product(
            [self.horizons, ["portfolio", *self.amounts.index]], names=["horizon", "position"]
        )
        return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index)

    def at(self, horizon: int) -> tuple[pd.Series, pd.DataFrame]:
        """The portfolio's row of the table, and the positions' rows with the worst contribution first."""
        rows = self.table.loc[horizon]
        return rows.iloc[0], rows.iloc[1:].sort_values("contribution", kind="stable")

    def span(self, steps: int) -> str:
        """This many steps in words."""
        unit = "day" if self.fit.history.calendar.description.startswith(("trading days", "every day")) else "step"
        return f"{steps:,} {unit}{'s' * bool(steps > 1)}"

    def money(self, amount: float) -> str:
        """An estimate, to the place of the third digit of the shortest horizon's shortfall."""
        size = abs(self.table["expected_shortfall"].iloc[0]) or self.amounts.abs().sum()
        places = 2 - int(np.floor(np.log10(size)))
        return f"{round(amount, places):z,.{max(places, 0)}f}"


def _exactly(amount: float) -> str:
    return f"{amount:z,.{0 if abs(amount) >= 1000 or amount % 1 == 0 else 2}f}"


def _outlook(risk: Risk, horizon: int) -> str:
    total = risk.at(horizon)[0]
    return (
        f"Over {risk.span(horizon)}, there is a {percent(risk.level)} chance of losing more than "
        f"{risk.money(-total['value_at_risk'])}. In the worst {percent(risk.shortfall)} of cases the loss averages "
        f"{risk.money(-total['expected_shortfall'])}."
    )


def _sources(risk: Risk) -> list[str]:
    horizon = risk.horizons[-1]
    total, parts = risk.at(horizon)
    whole, alone = total["expected_shortfall"], parts["expected_shortfall"].sum()
    if len(parts) == 1 or whole >= 0:
        return []
    return [
        f"{parts.index[0]} contributes most: {parts['contribution'].iloc[0] / whole:.0%} of the shortfall over "
        f"{risk.span(horizon)}. Held apart, the positions' shortfalls would add up to {risk.money(-alone)}, so holding "
        f"them together removes {1 - whole / alone:z.0%}."
    ]


def _headlines(risk: Risk) -> Html:
    totals, gross = [risk.at(horizon)[0] for horizon in risk.horizons], risk.amounts.abs().sum()
    measures = {"value_at_risk": risk.level, "expected_shortfall": risk.shortfall}
    columns = {
        f"{name.replace('_', ' ').capitalize()}, {percent(1 - level)}": [
            f"{risk.money(-total[name])} ({-total[name] / gross:z.1%})" for total in totals
        ]
        for name, level in measures.items()
    }
    frame = pd.DataFrame(columns, pd.Index(map(risk.span, risk.horizons), name="Held for"))
    return table(frame.assign(Until=list(map(show_label, risk.total.index))), numbers=list(columns))


def _positions(risk: Risk) -> list[Html]:
    total, parts = risk.at(horizon := risk.horizons[-1])
    is_shown = parts["contribution"].abs().rank(method="first", ascending=False) <= _MOST_POSITIONS
    rest = [parts[~is_shown].sum().rename(f"{(~is_shown).sum():,} others").to_frame().T] * (not is_shown.all())
    rows = pd.concat([parts[is_shown], *rest, total.rename("Portfolio").to_frame().T])
    columns = {
        "Value": rows["value"].map(_exactly),
        "Shortfall alone": (-rows["expected_shortfall"]).map(risk.money),
        "Contribution": (-rows["contribution"]).map(risk.money),
        "Share": (rows["contribution"] / (total["contribution"] or np.inf)).map("{:z.0%}".format),
    }
    key = (
        f"Over {risk.span(horizon)}. A contribution is the position's average loss in the portfolio's worst "
        f"{percent(risk.shortfall)} of cases. A negative one is a hedge."
    )
    frame = pd.DataFrame({name: cells.to_numpy() for name, cells in columns.items()}, rows.index.rename("Position"))
    return [paragraph(key), table(frame, np.arange(len(rows)) == len(rows) - 1, list(columns))]


def _plot_gains(risk: Risk, ax: "Axes") -> None:
    total = risk.at(horizon := risk.horizons[-1])[0]
    risk.total.iloc[-1].plot(ax, coverage=max(1 - 2 * risk.level, 0.5))
    for drawn in [*ax.lines, *ax.collections]:
        drawn.set_label("")
    ax.axvline(total["value_at_risk"], color=PALETTE[1], label="Value at risk")
    ax.axvline(total["expected_shortfall"], color=PALETTE[1], linestyle=":", label="Expected shortfall")
    ax.set_yticks([])
    with_commas(ax.xaxis)
    label(ax, f"What {risk.span(horizon)} may bring", "Profit and loss", "")
    legend(ax, below=True)


def _stress(risk: Risk) -> list[Html]:
    """What one step costs if one of the largest contributors has an extreme move against it."""
    first = replace(risk.returns, draws=risk.returns.draws[:1], index=risk.returns.index[:1], exact={})
    amounts, rows = risk.amounts.reindex(first.columns).to_numpy(), {}
    for name in risk.at(risk.horizons[0])[1].index[:_MOST_STRESSED]:
        draws, amount = first.draws[0, first.names.index(name)], risk.amounts[name]
        if len(amounts) > 1 and np.ptp(draws):
            move = np.quantile(draws, risk.level if amount > 0 else 1 - risk.level)
            totals = amounts @ gain(first.given({name: move}).draws[0])
            losses = -amount * gain(move), -totals.mean(), -np.quantile(totals, 0.05)
            rows[f"{name} {'falls' if move < 0 else 'rises'} {abs(gain(move)):.1%}"] = list(map(risk.money, losses))
    if not rows:
        return []
    columns = ["Its own loss", "The portfolio's, on average", "The portfolio's, 1 time in 20"]
    key = f"Each move over {risk.span(1)} has a chance of {percent(risk.level)}. The others move along with it."
    frame = pd.DataFrame(list(rows.values()), pd.Index(rows, name="If"), columns)
    return [paragraph(key), table(frame, numbers=columns)]


def _record(risk: Risk) -> Backtest | None:
    """Today's positions over the last year, by a model that was fitted before it. That takes a year more."""
    model, frame = Portfolio(risk.amounts, risk.fit.model, money=True), frame_of(risk.fit.history)
    is_whole = frame.notna().all(axis=1).to_numpy()
    # A holding's holiday is not scored, nor is the day after it, so the year reaches further back.
    origins = np.flatnonzero(is_whole[:-1] & is_whole[1:])[-BASEL_DAYS:]
    start = int(is_whole[: origins.min(initial=len(frame)) + 1].sum()) * (len(origins) == BASEL_DAYS)
    if start < BASEL_DAYS or not np.ptp(risk.gains.draws[0].sum(axis=0)):
        return None
    # The fit on the whole sample has already said what there is to warn of.
    with held_warnings():
        return backtest(model, frame, start, refit=None, freq=risk.fit.history.calendar)


def _plot_record(risk: Risk, record: Backtest, ax: "Axes") -> None:
    record.plot_risk(ax, risk.level)
    with_commas(ax.yaxis)
    ax.set_ylabel("Profit and loss")


def _check(risk: Risk) -> tuple[str, Tone, list[Html]]:
    if (record := _record(risk)) is None:
        need = f"{risk.span(2 * BASEL_DAYS)} on which every position has a price, and a portfolio whose value moves"
        return f"The model has not been tested on these positions. That takes {need}.", "doubt", []
    light = record.traffic_light(risk.level)
    finding = (
        f"These positions would have lost more than their value at risk on {light.hits} of the last "
        f"{risk.span(len(record))}, against {risk.level * len(record):g} expected. The Basel traffic light is "
        f"{light.zone}{', since that is too few for this level' * (light.zone == 'undefined')}."
    )
    if longer := [risk.span(horizon) for horizon in risk.horizons if horizon > 1]:
        finding += (
            f" That is for {risk.span(1)} only. The figures for {' and '.join(longer)} are untested: a year holds too "
            "few such spans to test so far a tail."
        )
    caption = "Today's amounts, held on each past date. The model was fitted before the first, and saw nothing ahead."
    drawing = on_axes(partial(_plot_record, risk, record), (WIDE[0], 3.2))
    return finding, _TONES.get(light.zone, "doubt"), [picture(drawing, caption)]


def risk_page(risk: Risk) -> Page:
    """The losses in words, where they come from, and how the model has done. On the page a loss is positive."""
    amounts, history = risk.amounts, risk.fit.history
    finding, tone, record = _check(risk)
    long, short = amounts[amounts > 0].sum(), -amounts[amounts < 0].sum()
    as_losses = {"weights": pd.Series(-1, amounts.index), "level": 1 - risk.shortfall}
    plots: dict[str, Any] = {"The whole distribution. Losses lie to the left.": partial(_plot_gains, risk)}
    if len(amounts) > 1:
        plots["Where the shortfall comes from."] = partial(risk.gains.plot_contributions, **as_losses)
    pictures = [picture(on_axes(plot, HALF), caption, half=True) for caption, plot in plots.items()]
    basis = {
        "Positions": f"{len(amounts):,}: {_exactly(long)} long, {_exactly(short)} short, {_exactly(long - short)} net",
        "Returns": history.describe(),
        "Method": "Each series has its own volatility and kernel-estimated tails. Their dependence changes over time, "
        f"and comes from past joint moves. Each position is revalued on {risk.gains.draws.shape[2]:,} paths.",
        "Precision": "Another simulation would change the figures by about 2%.",
        "Ties": " ".join(risk.fit.summary().notes[:_MOST_POSITIONS]) or "None beyond their correlations.",
        "Not covered": "Exchange rates, options, the cost of selling or borrowing, and events unlike any in the data.",
    }
    gross = f"Losses in the positions' currency, and as a share of their gross value of {_exactly(long + short)}."
    sections = {
        "Risk": [paragraph(gross), _headlines(risk), *pictures],
        "Positions": _positions(risk) if len(amounts) > 1 else [],
        "Stress": _stress(risk),
        "Track record": record,
        "Basis": [facts(basis)],
    }
    reasons = [*(_outlook(risk, horizon) for horizon in risk.horizons[1:]), *_sources(risk), finding]
    title = f"Portfolio risk after {show_label(history.index[-1])}"
    return Page(title, _outlook(risk, risk.horizons[0]), reasons, sections, tone)
