"""The report of a backtest."""

from collections.abc import Mapping, Sequence
from functools import partial

import pandas as pd

from tsdensity import plots
from tsdensity.evaluation.comparison import compare, comparison_findings, shown_comparison
from tsdensity.evaluation.record import LEVELS, Backtest
from tsdensity.evaluation.verdicts import percent
from tsdensity.plots.files import on_axes
from tsdensity.plots.style import WIDE
from tsdensity.report.page import HALF, Html, Page, Tone, facts, paragraph, picture, points, table

_SIGNIFICANCE = 0.05
_FIRST_FINDINGS = 3
BRIEF = ["forecasts", "crps", "log_score", "pinball", "mase", "bias", "coverage"]
"""The columns of a table by horizon for people."""
_FIGURES = ("statistic", "pvalue", "holm_pvalue", "mcs_pvalue")


def _verdict(name: str, tests: pd.DataFrame) -> tuple[str, Tone]:
    run = tests["pvalue"].count()
    if (tests["holm_pvalue"] < _SIGNIFICANCE).any():
        return f"The forecasts of {name} fail tests of calibration, by more than chance.", "fault"
    if (tests["result"] == "failed").any():
        return f"The forecasts of {name} fail some tests of calibration, but that could be chance.", "doubt"
    if run < len(tests):
        return f"The forecasts of {name} fail no test, but only {run} of {len(tests)} could be run.", "doubt"
    return f"The forecasts of {name} pass every test of calibration.", "plain"


def _calibration(record: Backtest) -> list[Html]:
    pit = "Right forecasts give a flat histogram. A U means too narrow, a hump too wide, and a slope biased."
    lags = "Autocorrelated scores mean that the level was missed, and autocorrelated squares the volatility."
    return [
        picture(on_axes(record.plot_pit, HALF), pit, half=True),
        picture(on_axes(record.plot_autocorrelations, HALF), lags, half=True),
    ]


def _risk(record: Backtest, level: float) -> Html:
    caption = f"A hit is an outcome beyond the {percent(level)} quantile of its forecast. Hits should not cluster."
    return picture(on_axes(partial(record.plot_risk, level=level), WIDE), caption)


def _traffic_light(record: Backtest) -> list[Html]:
    if record.traffic_light().zone == "undefined":
        return []
    caption = "The Basel zone as it stood on each day. A correct model is yellow up to about a tenth of the time."
    return [picture(on_axes(record.plot_traffic_light, WIDE), caption)]


def backtest_page(name: str, backtests: Mapping[str, Backtest], levels: Sequence[float] | None, score: str) -> Page:
    """The verdict on the backtest called `name`, then the evidence. Any other `backtests` are its rivals."""
    record, pinball = backtests[name], (levels or LEVELS)[0]
    summary, tests, levels = record.summary(levels), record._tests(levels, _SIGNIFICANCE), record.risk_levels(levels)
    (verdict, tone), is_failed = _verdict(name, tests), tests["result"] == "failed"
    first = 1 + min(is_failed.sum(), _FIRST_FINDINGS)
    reasons, rivalry = list(summary.notes[:first]), []
    if len(backtests) > 1:
        ranks = compare(backtests, score, name, pinball)
        verdict += (
            f" On {score}{' over all steps' * record.is_over_steps} it ranks {ranks.loc[name, 'rank']} of {len(ranks)}."
        )
        reasons += comparison_findings(ranks)
        lead = partial(plots.plot_score_differences, backtests, score=score, reference=name, level=pinball)
        rivalry = [
            table(shown_comparison(ranks).rename_axis("model"), numbers=_FIGURES),
            picture(on_axes(lead, WIDE), f"Each rival's loss less that of {name}, summed through time."),
        ]
    # The scores have unlike units, so each gets its own digits.
    scores = summary.tables[0].rename(columns={"score": "mean"}).rename_axis("score").map("{:.5g}".format, "ignore")
    guide = "Lower is better, except that coverage should be near its level and bias near zero."
    fans = "Each fan was made from the values before it alone."
    sections = {
        "What was tested": [facts(summary.facts)],
        "Past forecasts": [] if levels else [picture(on_axes(record.plot_fans, WIDE), fans)],
        "Scores": [paragraph(guide), table(scores, numbers=list(scores))],
        "Further findings": [points(rest)] if (rest := summary.notes[first:]) else [],
        "Against the baselines": rivalry,
        "Calibration": _calibration(record),
        "Value at risk": [_risk(record, level) for level in levels],
        "Traffic light": _traffic_light(record) if levels else [],
        "By horizon": [table(record.scores_by_horizon(pinball)[BRIEF])] if record.schedule.all_horizons else [],
        "Tests": [table(summary.tables[1].rename_axis("test"), is_failed, _FIGURES)],
    }
    title = "Backtest" if record.history.name is None else f"Backtest on {record.history.name}"
    return Page(title, verdict, reasons, sections, tone)
