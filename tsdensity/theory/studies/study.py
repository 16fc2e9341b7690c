"""`Study`: what `monte_carlo` returns."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import check_count, look_up
from tsdensity._util.errors import InputError
from tsdensity._util.files import write_text
from tsdensity._util.summary import Summary
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.inference.uncertainty import Request
from tsdensity.models.base import Fit
from tsdensity.theory.studies import verdicts
from tsdensity.theory.studies.checkpoint import describe
from tsdensity.theory.studies.latex import as_latex
from tsdensity.theory.studies.plan import Plan, Results
from tsdensity.theory.studies.rates import rate_table
from tsdensity.theory.studies.tables import Replications
from tsdensity.theory.truth import Truth

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Target = str | os.PathLike[str] | None

TABLES: dict[str, Callable[["Study"], pd.DataFrame]] = {
    "table": lambda study: study.table,
    "normality": lambda study: study.normality(),
    "correlations": lambda study: study.correlations(),
    "rates": lambda study: study.rates(),
    "verdicts": lambda study: study.verdicts().reset_index(),
    "failures": lambda study: study.failures,
}
SHOWN = (
    ["truth", "bias", "bias_mcse", "bias_theory", "coverage", "coverage_mcse"],
    ["variance", "variance_mcse", "variance_theory", "variance_leading"],
    ["mse", "mse_mcse", "mise", "mise_mcse", "mise_theory"],
)


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The replications of a Monte Carlo study, and what they show. A `_mcse` column is a Monte Carlo standard error."""

    plan: Plan
    _truth: Truth
    _results: dict[int, Results]

    @property
    def sizes(self) -> list[int]:
        """The values of n, ascending."""
        return list(self._results)

    @property
    def replications(self) -> int:
        return len(self._results[self.sizes[0]].rows)

    @cached_property
    def _samples(self) -> dict[int, Replications]:
        return {
            n: Replications(self.plan, self._truth, n, self.plan.columns(each.rows))
            for n, each in self._results.items()
        }

    def _sample(self, n: int | None) -> Replications:
        if n is not None and n not in self.sizes:
            raise InputError(f"The study has no n = {n!r}. Choose one of {self.sizes}.")
        return self._samples[n or self.sizes[-1]]

    def _stacked(self, part: Callable[[Replications], pd.DataFrame]) -> pd.DataFrame:
        return pd.concat(map(part, self._samples.values()), ignore_index=True)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each n and point: bias, variance, MSE, integrated error at z and coverage, beside the theory."""
        return self._stacked(Replications.table)

    @property
    def points(self) -> pd.MultiIndex:
        labels = self.table.loc[: len(self.plan.y) - 1, "y":"truth"]
        return pd.MultiIndex.from_frame(labels.drop(columns="truth"))

    @property
    def point_names(self) -> list[str]:
        return ["(" + ", ".join(f"{x:g}" for x in point) + ")" for point in self.points]

    @property
    def failures(self) -> pd.DataFrame:
        """The replications that raised an error, and the error."""
        rows = [(n, *failure) for n, results in self._results.items() for failure in sorted(results.failures.items())]
        return pd.DataFrame(rows, columns=["n", "replication", "error"])

    def bandwidth(self, n: int | None = None) -> Bandwidth | None:
        """The replications' mean bandwidth, at which the theory is taken. None for a model that has none."""
        return self._sample(n).bandwidth

    def estimates(self, n: int | None = None) -> pd.DataFrame:
        """f̂(y|z), by replication and point. n defaults to the largest."""
        return pd.DataFrame(self._sample(n).draws.estimate, columns=self.points, copy=True).rename_axis("replication")

    def standardised(self, n: int | None = None) -> pd.DataFrame:
        """(f̂ − f) over the refined standard deviation, or over the simulated one if the model has no theory."""
        return self._sample(n).standardised().set_axis(self.points, axis=1).rename_axis("replication")

    def normality(self) -> pd.DataFrame:
        """The moments of `standardised`, Jarque and Bera's test, and the Kolmogorov distance from N(0, 1)."""
        return self._stacked(Replications.normality)

    def correlations(self) -> pd.DataFrame:
        """The correlation of the estimates at each two points, beside the theory."""
        return self._stacked(Replications.correlations)

    def rates(self, coverage: float = 0.95) -> pd.DataFrame:
        """The exponents r of bias, variance, MSE and integrated error ∝ nʳ, with intervals for the simulation error."""
        if len(self.sizes) < 2:
            raise InputError("A rate needs at least two sample sizes. Give n as a list.")
        return rate_table(self.table, list(self.points.names), Request(coverage).pointwise)

    def verdicts(self, significance: float = verdicts.SIGNIFICANCE) -> pd.DataFrame:
        """Whether Lemma 1, Lemma 2, Theorem 3 and the covariance across y hold here, with the figures and a finding."""
        return verdicts.as_frame(
            {name: check(self, significance=significance) for name, check in verdicts.CHECKS.items()}
        )

    def series(self, n: int, replication: int) -> Floats:
        """The values that one replication simulated. Replications are numbered from 0."""
        return self.plan.series(self._sample(n).n, check_count("replication", replication, self.replications - 1, 0))

    def replay(self, n: int, replication: int) -> Fit:
        """One replication's fit, made again."""
        return self.plan.model.fit(self.series(n, replication))

    def cautions(self) -> list[str]:
        """What the figures leave out, in words."""
        total, reasons = self.replications * len(self.sizes), Counter(self.failures["error"])
        notes = []
        if reasons:
            reason, count = reasons.most_common(1)[0]
            notes.append(
                f"{reasons.total():,} of {total:,} replications failed and are left out; see `failures`. "
                f"{count:,} of them raised {reason}"
            )
        undefined = sum(int((~np.isfinite(each.draws.estimate)).any(axis=1).sum()) for each in self._samples.values())
        if undefined > reasons.total():
            notes.append(
                f"In {undefined - reasons.total():,} of {total:,} replications an estimate was undefined, as in "
                "an empty window. The column `failed` counts them, and the figures leave them out."
            )
        return notes

    def findings(self) -> list[str]:
        """The verdicts and the cautions, in words."""
        return verdicts.in_words(self.verdicts()) + self._notes()

    def _notes(self) -> list[str]:
        table = self.table[self.table["bandwidth"].notna()]
        is_short = bool((table["intervals"] + table["failed"] < table["replications"]).any())
        note = "Some intervals were refused, as at a sparse state. Coverage is among the `intervals` that were given."
        return self.cautions() + [note] * is_short

    def facts(self) -> dict[str, str]:
        """What was studied."""
        plan = self.plan
        facts = {"Process": describe(plan.process), "Model": describe(plan.model)}
        return facts | {"Replications": f"{self.replications:,} for each n", "Seed": str(plan.seed)}

    def summary(self) -> Summary:
        """The main columns of `table`, and what failed."""
        table, notes = self.table.set_index(["n", *self.points.names]), self._notes()
        parts = [table[columns].dropna(axis=1, how="all").map(lambda x: float(f"{x:.4g}")) for columns in SHOWN]
        counts = [table[["failed", "intervals"]]] if notes else []
        return Summary("Monte Carlo study", self.facts(), [part for part in parts if part.size] + counts, notes)

    def to_csv(self, path: Target = None, table: str = "table") -> str:
        """A table as CSV, also written to `path` if one is given. `table` is the name of its attribute or method."""
        frame = look_up("table", table, TABLES)(self)
        from tsdensity.io.table_formats import as_csv

        return _written(as_csv(frame.set_index(frame.columns[0])), path)

    def to_latex(self, path: Target = None, table: str = "table", columns: Sequence[str] | None = None) -> str:
        """`to_csv` for LaTeX, with all the columns or some."""
        frame = look_up("table", table, TABLES)(self)
        known = dict(zip(frame.columns, frame.columns, strict=True))
        return _written(as_latex(frame[[look_up("column", name, known) for name in columns or known]]), path)

    def _plot(self, name: str, *arguments: Any) -> "Axes":
        from tsdensity.plots import study

        return getattr(study, name)(self, *arguments)

    def plot_bias(self, ax: "Axes | None" = None) -> "Axes":
        """The size of the bias against n on log axes, beside the theory."""
        return self._plot("plot_bias", ax)

    def plot_variance(self, ax: "Axes | None" = None) -> "Axes":
        """The variance against n on log axes, beside the refined and the leading theory."""
        return self._plot("plot_variance", ax)

    def plot_qq(self, ax: "Axes | None" = None, n: int | None = None) -> "Axes":
        """A normal Q-Q plot of `standardised`."""
        return self._plot("plot_qq", ax, n)

    def plot_coverage(self, ax: "Axes | None" = None) -> "Axes":
        """The intervals' coverage against n, beside their level."""
        return self._plot("plot_coverage", ax)

    def __repr__(self) -> str:
        return f"<Study of {len(self.plan.y)} point(s) at n = {self.sizes}, {self.replications:,} replications each>"

    def _repr_html_(self) -> str:
        return self.summary().as_html()


def _written(text: str, path: Target) -> str:
    if path is not None:
        write_text(path, text)
    return text
