"""All the plots of a Monte Carlo study, or of the standard checks, in one figure."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from tsdensity._util.errors import InputError
from tsdensity.plots.style import USUAL, new_grid
from tsdensity.theory.studies.checks import TheoryCheck
from tsdensity.theory.studies.study import Study

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Plot = Callable[["Axes"], "Axes"]

_NEEDS = {"bias": "bias", "variance": "variance", "qq": "variance", "coverage": "coverage"}
"""Each plot, and the column of the study's table without which it would be empty."""


def _titled(study: Study, kind: str, case: str, ax: "Axes") -> "Axes":
    ax = getattr(study, f"plot_{kind}")(ax)
    ax.title.set_text(ax.get_title() + case)
    return ax


def study_plots(result: Study | TheoryCheck) -> list[tuple[str, Plot]]:
    """The plots that have something to show, each with its kind. A check's come from the studies that it judges."""
    cases = (
        {"": (result, result)}
        if isinstance(result, Study)
        else {f"\n{case.title()} case": result.of_case(case) for case in ("equal", "roussas")}
    )
    plots: list[tuple[str, Plot]] = []
    for kind, column in _NEEDS.items():
        for case, (optimal, narrow) in cases.items():
            study = narrow if kind == "qq" else optimal
            if study.table[column].notna().any():
                plots.append((kind, partial(_titled, study, kind, case + ", undersmoothed" * (study is not optimal))))
    return plots


def plot_study(result: Study | TheoryCheck, figure: "Figure | None" = None) -> "Figure":
    """Bias, variance, the Q-Q plot and coverage. For `check_theory`, of the equal case beside the Roussas case."""
    if not (plots := study_plots(result)):
        raise InputError("The study has nothing to plot: every replication failed. See its failures.")
    figure, axes = new_grid(figure, len(plots), 2, USUAL)
    for (_, plot), ax in zip(plots, axes, strict=True):
        plot(ax)
    return figure
