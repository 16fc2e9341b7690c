"""The report of a Monte Carlo study, or of the standard checks."""

import pandas as pd

from tsdensity.evaluation.verdicts import shown_tests
from tsdensity.plots.files import on_axes
from tsdensity.plots.study_overview import study_plots
from tsdensity.report.page import HALF, Page, Tone, facts, paragraph, picture, points, summary_tables, table
from tsdensity.theory.studies.checks import TheoryCheck
from tsdensity.theory.studies.study import Study
from tsdensity.theory.studies.verdicts import in_words

_CAPTIONS = {
    "bias": "The marks should close in on the lines as n grows.",
    "variance": "The marks should follow the solid lines.",
    "qq": "Normal errors lie on a straight line. Bias shifts it off the diagonal.",
    "coverage": "Bias lowers the coverage of an interval around the estimate. That of fit.inference is in the tables.",
}
_WORDS = {
    "passed": "passed",
    "failed": "failed",
    "inconclusive": "could not tell",
    "not applicable": "did not apply",
    "undefined": "could not be run",
}


def _verdict(claims: pd.Series, controls: pd.Series) -> tuple[str, Tone]:
    counts = [f"{count} {words}" for result, words in _WORDS.items() if (count := (claims == result).sum())]
    verdict, missed = f"Of {len(claims)} checks of the theory, {', '.join(counts)}.", (controls != "failed").sum()
    if len(controls):
        verdict += (
            f" Of {len(controls)} claims that are false on purpose, {len(controls) - missed} failed as they should."
        )
    if (claims == "failed").any():
        return verdict, "fault"
    return verdict, "plain" if claims.isin(["passed", "not applicable"]).all() and not missed else "doubt"


def _reasons(amiss: pd.DataFrame) -> list[str]:
    """Each failure and unmet condition in full, and the other checks that did not end as they should by name."""
    is_told = amiss["result"].isin(["failed", "not applicable"])
    reasons, others = in_words(amiss[is_told]), amiss[~is_told].groupby("result")
    return reasons + [f"{_WORDS[result].capitalize()}: {'; '.join(rows.index)}." for result, rows in others]


def study_page(result: Study | TheoryCheck) -> Page:
    """How many checks passed and which did not, then the pictures and the tables."""
    summary = result.summary()
    if isinstance(result, Study):
        verdicts, cautions, figures = result.verdicts().assign(control=False), summary.notes, summary.tables
    else:
        verdicts, figures = result.verdicts, summary.tables[1:]
        cautions = result.findings()[1 + len(verdicts) :]
    results, is_control = verdicts["result"], verdicts["control"]
    verdict, tone = _verdict(results[~is_control], results[is_control])
    is_amiss = results != is_control.map({True: "failed", False: "passed"})
    reasons = _reasons(verdicts[is_amiss])
    shown = shown_tests(verdicts[["result", "statistic", "margin", "pvalue"]]).round(3).rename_axis("check")
    pictures = [picture(on_axes(plot, HALF), _CAPTIONS[kind], half=True) for kind, plot in study_plots(result)]
    key = "A point (y, z) is a next value and a state. Bars reach two Monte Carlo standard errors (mcse)."
    sections = {
        "What was studied": [facts(summary.facts)],
        "Checks": [table(shown, is_amiss, ["statistic", "pvalue"])],
        "Simulation beside theory": [paragraph(key), *pictures, *summary_tables(figures)],
        "Each check in words": [points(in_words(verdicts))],
    }
    return Page(summary.title, verdict, [*reasons, *cautions], sections, tone)
