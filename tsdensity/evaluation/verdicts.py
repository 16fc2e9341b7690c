"""A backtest's tests, read out in plain words."""

from typing import Any, Protocol

import numpy as np
import pandas as pd
from scipy.special import ndtri

from tsdensity._util.arrays import Floats
from tsdensity.evaluation.arguments import lower_tail
from tsdensity.series.labels import show_label

_TAIL = 0.05
_EDGE = 37
"""A normal score beyond this stands for a PIT of 0 or 1."""


class Record(Protocol):
    """What is read of a `Backtest`."""

    @property
    def observed(self) -> pd.Series: ...
    @property
    def horizon(self) -> int: ...
    @property
    def overlap(self) -> int: ...
    @property
    def at_point_mass(self) -> Any: ...
    def __len__(self) -> int: ...
    def normal_scores(self) -> pd.Series: ...
    def hits(self, level: float, /) -> pd.Series: ...
    def loss(self, name: str, /) -> pd.Series: ...
    def calibration(self, tail: float, /) -> pd.DataFrame: ...
    def risk(self, level: float, /) -> pd.DataFrame: ...
    def traffic_light(self) -> Any: ...


def percent(level: float) -> str:
    return f"{100 * level:.10g}%"


def show_pvalue(pvalue: float) -> str:
    return "p < 0.001" if pvalue < 0.001 else f"p = {pvalue:.3f}"


def shown_tests(table: pd.DataFrame) -> pd.DataFrame:
    """A table for people: statistics and p-values as text with a fixed number of places."""

    def probability(pvalue: float) -> str:
        return "<0.0001" if pvalue < 0.0001 else f"{pvalue:.4f}"

    formats: dict[str, Any] = dict.fromkeys(["pvalue", "holm_pvalue", "mcs_pvalue"], probability)
    formats["statistic"] = "{:.3f}".format
    texts = {name: table[name].map(show, na_action="ignore") for name, show in formats.items() if name in table}
    return table.assign(**texts).rename_axis(None)


def _chief_fault(z: Floats, horizon: int) -> str:
    """Which of the mean, the spread and the autocorrelation of the normal scores departs most, by likelihood."""
    mean, variance = z.mean(), max(z.var(), 1e-300)
    rho = (z[horizon:] - mean) @ (z[:-horizon] - mean) / (len(z) * variance)
    faults = {
        f"The forecasts are too {'low' if mean > 0 else 'high'}: the normal scores average {mean:.2f}, not 0": mean**2,
        f"The forecasts are too {'narrow' if variance > 1 else 'wide'}: the normal scores have a standard deviation of "
        f"{variance**0.5:.2f}, not 1": variance - 1 - np.log(variance),
        f"One error predicts the next: the normal scores have an autocorrelation of {rho:.2f}": rho**2,
    }
    return max(faults, key=lambda fault: faults[fault])


def _tail_fault(side: str, z: Floats) -> str:
    """`z` has the tail in question on its left."""
    beyond, far = np.mean(z < ndtri(_TAIL)), np.mean(z < ndtri(0.001))
    return (
        f"The {side} tail has the wrong weight or shape: {beyond:.1%} of outcomes fell in its outer {percent(_TAIL)}, "
        f"{far:.2%} in its outer 0.1%, and the farthest has a normal score of size {abs(z.min()):.1f}"
    )


def _calibration_faults(record: Record) -> dict[str, str]:
    z = record.normal_scores().to_numpy()
    return {
        "berkowitz": _chief_fault(z, record.overlap),
        "berkowitz_lower_tail": _tail_fault("lower", z),
        "berkowitz_upper_tail": _tail_fault("upper", -z),
        "uniformity": "The forecasts have the wrong shape or place: outcomes do not fall evenly among their quantiles",
        "ljung_box": "Past errors predict later ones, so the forecasts miss movements in the level",
        "ljung_box_squares": "The size of past errors predicts that of later ones, so the forecasts miss changes in "
        "volatility",
    }


def _risk_faults(record: Record, level: float) -> dict[str, str]:
    hits, expected = int(record.hits(level).sum()), lower_tail(level)[1] * len(record)
    name, count = f"the {percent(level)} value at risk", f"{hits:,} hits against {expected:,.1f} expected"
    return {
        "kupiec": f"Outcomes passed {name} too {'often' if hits > expected else 'seldom'}: {count}",
        "independence": f"A hit of {name} changes the chance of a hit right after it",
        "conditional_coverage": f"Hits of {name} have the wrong number or timing: {count}",
        "dynamic_quantile": f"The chance of a hit of {name} is not steady at {percent(lower_tail(level)[1])}, given "
        "recent hits and the forecast itself",
        "expected_shortfall": f"Outcomes beyond {name} are worse than the expected shortfall says",
    }


def _holm(pvalues: Floats) -> Floats:
    """Holm's (1979) adjusted p-values. statsmodels' own collects all garbage, which takes as long as the tests."""
    order, adjusted = pvalues.argsort(), np.empty(len(pvalues))
    adjusted[order] = np.maximum.accumulate(pvalues[order] * np.arange(len(pvalues), 0, -1))
    return np.minimum(adjusted, 1)


def verdict_table(record: Record, levels: list[float], significance: float) -> pd.DataFrame:
    parts = [record.calibration(_TAIL).assign(finding=pd.Series(_calibration_faults(record)))]
    for level in levels:
        part = record.risk(level).assign(finding=pd.Series(_risk_faults(record, level)))
        parts.append(part.set_axis(part.index + f" {percent(level)}"))
    table = pd.concat(parts).rename_axis("test")
    pvalues = table["pvalue"].to_numpy()
    is_defined, adjusted = ~np.isnan(pvalues), np.full(len(table), np.nan)
    adjusted[is_defined] = _holm(pvalues[is_defined])
    result = np.select([~is_defined, pvalues < significance], ["undefined", "failed"], "passed")
    reasons = table["note"].str.removeprefix("undefined: ").where(~is_defined, "")
    finding = table["finding"].where(result == "failed", reasons)
    return table[["statistic", "pvalue"]].assign(holm_pvalue=adjusted, result=result, finding=finding)


def _headline(table: pd.DataFrame, significance: float) -> str:
    run, failed = int(table["pvalue"].count()), int((table["result"] == "failed").sum())
    if not failed:
        return f"No test failed at the {percent(significance)} level, of {run} that could be run."
    firm = int((table["holm_pvalue"] < significance).sum())
    return (
        f"{failed} of {run} tests failed at the {percent(significance)} level, where chance alone would fail about "
        f"{run * significance:.1f}. After Holm's correction for running this many, {firm or 'none'} still "
        f"{'fails' if firm < 2 else 'fail'}."
    )


def _cautions(record: Record) -> list[str]:
    notes, impossible = [], np.isinf(record.loss("log_score"))
    if impossible.any():
        notes.append(
            f"The log score is infinite: the forecasts ruled out {impossible.sum():,} of the outcomes, the first at "
            f"{show_label(impossible.idxmax())}."
        )
    at_edge = record.observed[record.normal_scores().abs() > _EDGE].value_counts()
    if len(at_edge) and at_edge.iloc[0] > 1:
        notes.append(
            f"{at_edge.iloc[0]:,} outcomes equal {at_edge.index[0]:g}, at the edge of the forecasts. A value that "
            "recurs needs a model that gives it a probability of its own."
        )
    if record.at_point_mass.any():
        notes.append(
            f"{record.at_point_mass.sum():,} outcomes fell on a point mass. Their PITs and hits are randomised, and "
            "their log score is that of a probability, not of a density."
        )
    if record.overlap > 1:
        notes.append(
            f"Forecasts {record.horizon} steps ahead overlap, so each test ran on {record.overlap} sets that do not, "
            f"and gives the least p-value times {record.overlap}."
        )
    return notes


def findings_of(record: Record, table: pd.DataFrame, significance: float, is_of_risk: bool) -> list[str]:
    failed, unrun = (table[table["result"] == result] for result in ("failed", "undefined"))
    lines = [_headline(table, significance)]
    for test, row in failed.sort_values("pvalue", kind="stable").iterrows():
        lines.append(f"{row['finding']} ({test}, {show_pvalue(row['pvalue'])}).")
    light = record.traffic_light()
    if is_of_risk and light.zone == "undefined":
        lines.append(f"The Basel traffic light is undefined: {light.days:,} forecasts are too few to earn green.")
    elif is_of_risk and light.zone != "green":
        lines.append(f"The Basel traffic light is {light.zone}: {light.hits} hits at 1% in {light.days:,} forecasts.")
    for reason, rows in unrun.groupby("finding", sort=False):
        lines.append(f"Undefined, because {reason}: {', '.join(rows.index)}.")
    return lines + _cautions(record)
