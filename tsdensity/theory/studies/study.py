"""`Study`: what `monte_carlo` returns."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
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
from tsdensity.models.base import Fit, Model
from tsdensity.models.transition.model import TransitionDensity
from tsdensity.theory.simulated_truth import DRAWS, SimulatedTruth
from tsdensity.theory.studies import verdicts
from tsdensity.theory.studies.checkpoint import describe
from tsdensity.theory.studies.latex import as_latex, for_a_paper
from tsdensity.theory.studies.plan import Plan, Results
from tsdensity.theory.studies.rates import rate_table
from tsdensity.theory.studies.replication import fitted
from tsdensity.theory.studies.states import memory_of
from tsdensity.theory.studies.tables import Replications
from tsdensity.theory.truth import Truth

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Target = str | os.PathLike[str] | None

TABLES: dict[str, Callable[["Study"], pd.DataFrame]] = {
    "table": lambda study: study.table,
    "compare": lambda study: study.compare(),
    "normality": lambda study: study.normality(),
    "correlations": lambda study: study.correlations(),
    "rates": lambda study: study.rates(),
    "verdicts": lambda study: study.verdicts().reset_index(),
    "failures": lambda study: study.failures,
}
SHOWN = (
    ["truth", "bias", "bias_mcse", "bias_theory", "coverage", "coverage_mcse"],
    ["variance", "variance_mcse", "variance_theory", "variance_lemma", "variance_leading"],
    ["mse", "mse_mcse", "mise", "mise_mcse", "mise_theory"],
)
_INFERENCE = ["inference_coverage", "inference_coverage_mcse"]
_COMPARED = ["mise", "mise_mcse", "mise_ratio", "mise_ratio_mcse", "mse_ratio"]


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The replications of a Monte Carlo study, and what they show. A `_mcse` column is a Monte Carlo standard error.

    With several models, tables have a column `model`, and `study[name]` is the study of one.
    """

    plan: Plan
    _truth: Truth
    _results: dict[int, Results]
    _rivals: tuple["Study", ...] = ()

    @cached_property
    def models(self) -> dict[str, "Study"]:
        """Each model's own study, by name."""
        first = replace(self, _rivals=()) if self._rivals else self
        return {each.plan.name: each for each in (first, *self._rivals)}

    def __getitem__(self, name: str) -> "Study":
        return look_up("model", str(name), self.models)

    def _by_model(self, table: Callable[["Study"], pd.DataFrame]) -> pd.DataFrame:
        tables = {name: table(each) for name, each in self.models.items()}
        return pd.concat(tables, names=["model"]).reset_index(0).reset_index(drop=True)

    def _of_each(self, table: Callable[["Study"], pd.DataFrame]) -> pd.DataFrame:
        return self._by_model(table) if self._rivals else table(self)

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
        if self._rivals:
            raise InputError(f"The study has several models. Choose one first, as in study[{self.plan.name!r}].")
        if n is not None and n not in self.sizes:
            raise InputError(f"The study has no n = {n!r}. Choose one of {self.sizes}.")
        return self._samples[n or self.sizes[-1]]

    def _stacked(self, part: Callable[[Replications], pd.DataFrame]) -> pd.DataFrame:
        # A Roussas estimate over an all but empty denominator can be so large that its powers are infinite.
        with np.errstate(over="ignore", invalid="ignore"):
            return self._of_each(lambda one: pd.concat(map(part, one._samples.values()), ignore_index=True))

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each model, n and point: bias, variance, MSE, integrated error and coverage, beside the theory."""
        if self._rivals:
            tables, bounds = [], set()
            for each in self.models.values():
                # `fit.inference` depends on a model only through its bounds, so its coverage is given once.
                model = each.plan.kernel_model
                tables.append(
                    each.table.assign(**dict.fromkeys(_INFERENCE, np.nan))
                    if model and model.bounds in bounds
                    else each.table
                )
                bounds |= {model.bounds} if model else set()
            return pd.concat(tables, ignore_index=True)
        return self._by_model(lambda one: one._stacked(Replications.table))

    def compare(self, baseline: str | None = None) -> pd.DataFrame:
        """A row for each model and n: `mse` averaged over the points, and `mise` over the states.

        Each has its `_difference` from the baseline's, by default the first model's, and its `_ratio` to that. Their
        standard errors are those of paired replications. If the models were given as a dict, the states are nine that
        each stand for a ninth of the stationary law; otherwise they are the points'.
        """
        base = self[self.plan.name if baseline is None else baseline]._samples
        return self._by_model(lambda one: pd.DataFrame({"n": n} | one._samples[n].against(base[n]) for n in self.sizes))

    @property
    def points(self) -> pd.MultiIndex:
        labels = self.table.loc[: len(self.plan.y) - 1, self.plan.point_label : "truth"]
        return pd.MultiIndex.from_frame(labels.drop(columns="truth"))

    @property
    def point_names(self) -> list[str]:
        return ["(" + ", ".join(f"{x:g}" for x in point) + ")" for point in self.points]

    @property
    def failures(self) -> pd.DataFrame:
        """The replications that raised an error, and the error."""
        if self._rivals:
            return self._by_model(lambda one: one.failures)
        rows = [(n, *failure) for n, results in self._results.items() for failure in sorted(results.failures.items())]
        return pd.DataFrame(rows, columns=["n", "replication", "error"])

    def bandwidth(self, n: int | None = None) -> Bandwidth | None:
        """The replications' mean bandwidth, at which the theory is taken. None for a model that has none."""
        return self._sample(n).bandwidth

    def estimates(self, n: int | None = None) -> pd.DataFrame:
        """The estimates, by replication and point. n defaults to the largest."""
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
        return self._of_each(lambda one: rate_table(one.table, list(self.points.names), Request(coverage).pointwise))

    def verdicts(self, significance: float = verdicts.SIGNIFICANCE) -> pd.DataFrame:
        """Whether Lemma 1, Lemma 2, Theorem 3 and the covariance across y hold here, with the figures and a finding."""
        found = {
            f"{name}: {claim}" if self._rivals else claim: check(one, significance=significance)
            for name, one in self.models.items()
            for claim, check in verdicts.CHECKS.items()
        }
        return verdicts.as_frame(found)

    def series(self, n: int, replication: int) -> Floats:
        """The values that one replication simulated. Replications are numbered from 0."""
        return self.plan.series(
            self[self.plan.name]._sample(n).n, check_count("replication", replication, self.replications - 1, 0)
        )

    def replay(self, n: int, replication: int) -> Fit:
        """One replication's fit, made again."""
        model = self._sample(n).plan.model
        if not isinstance(model, Model):
            raise InputError("A function has no fit to replay. Call it on study.series(n, replication).")
        return fitted(self.plan, model, self.series(n, replication))

    def cautions(self) -> list[str]:
        """What the figures leave out, in words."""
        if self._rivals:
            return [f"{name}: {caution}" for name, one in self.models.items() for caution in one.cautions()]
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
        table, notes = self.table[self.table["bandwidth"].notna()], self.cautions()
        wanted = self.replications if self.plan.intervals is None else min(self.replications, self.plan.intervals)
        if self.plan.target != "shortfall" and (table["intervals"] + table["failed"] < wanted).any():
            notes.append("Some intervals were refused, as at a sparse state. The column `intervals` counts the others.")
        models = [one.plan.model for one in self.models.values()]
        forecasters = [
            model for model in models if isinstance(model, Model) and not isinstance(model, TransitionDensity)
        ]
        if any(memory_of(model, self.plan.process) is None for model in forecasters):
            notes.append(
                f"The truth is conditional on {len(self.plan.lags)} lag(s). A model that looks further back may "
                "forecast better and still show a larger error here."
            )
        return notes

    def facts(self) -> dict[str, str]:
        """What was studied."""
        plan, truth = self.plan, self._truth
        facts = {"Process": describe(plan.process)}
        facts |= {
            "Model" + f" {name}" * bool(self._rivals): describe(one.plan.model) for name, one in self.models.items()
        }
        if plan.target != "density":
            facts["Target"] = plan.target
        if plan.horizon > 1:
            facts["Steps ahead"] = f"{plan.horizon:,}"
        if isinstance(truth, SimulatedTruth):
            facts["Truth"] = f"simulated from {DRAWS:,} {'draws at each state' if truth.is_direct else 'transitions'}"
        return facts | {"Replications": f"{self.replications:,} for each n", "Seed": str(plan.seed)}

    @property
    def _labels(self) -> list[str]:
        return [*["model"] * bool(self._rivals), "n", *self.points.names]

    def summary(self) -> Summary:
        """The main columns of `table`, and what failed. With several models, `compare` comes first."""
        table, notes = self.table.set_index(self._labels), self._notes()
        parts = [self.compare().set_index(["model", "n"])[_COMPARED]] if self._rivals else []
        parts += [table[columns] for columns in SHOWN]
        parts.append(table[_INFERENCE].dropna().droplevel("model") if self._rivals else table[_INFERENCE])
        parts = [part.dropna(axis=1, how="all").map(lambda x: float(f"{x:.4g}")) for part in parts]
        counts = [table[["failed", "intervals"]]] if notes else []
        return Summary("Monte Carlo study", self.facts(), [part for part in parts if part.size] + counts, notes)

    def to_csv(self, path: Target = None, table: str = "table") -> str:
        """A table as CSV, also written to `path` if one is given. `table` is the name of its attribute or method."""
        frame = look_up("table", table, TABLES)(self)
        from tsdensity.io.table_formats import as_csv

        return _written(as_csv(frame.set_index(frame.columns[0])), path)

    def to_latex(self, path: Target = None, table: str = "table", columns: Sequence[str] | None = None) -> str:
        """`to_csv` for LaTeX.

        Unless `columns` names some, "table" and "compare" give their main figures as a paper would, with the Monte
        Carlo standard errors in parentheses.
        """
        frame = look_up("table", table, TABLES)(self)
        if columns is None and table in ("table", "compare"):
            return _written(for_a_paper(frame, self._labels if table == "table" else ["model", "n"]), path)
        known = dict(zip(frame.columns, frame.columns, strict=True))
        return _written(as_latex(frame[[look_up("column", name, known) for name in columns or known]]), path)

    def _plot(self, name: str, *arguments: Any) -> "Axes":
        from tsdensity.plots import study

        return getattr(study, name)(self, *arguments)

    def plot_bias(self, ax: "Axes | None" = None) -> "Axes":
        """The size of the bias against n on log axes, beside the theory."""
        return self._plot("plot_bias", ax)

    def plot_variance(self, ax: "Axes | None" = None) -> "Axes":
        """The variance against n on log axes, beside the theory and its leading term."""
        return self._plot("plot_variance", ax)

    def plot_qq(self, ax: "Axes | None" = None, n: int | None = None) -> "Axes":
        """A normal Q-Q plot of `standardised`."""
        return self._plot("plot_qq", ax, n)

    def plot_coverage(self, ax: "Axes | None" = None) -> "Axes":
        """The coverage of an interval around each estimate against n, beside the level."""
        return self._plot("plot_coverage", ax)

    def __repr__(self) -> str:
        models = f"{len(self.models)} models at " * bool(self._rivals)
        places = f"{len(self.plan.y)} point(s) at n = {self.sizes}"
        return f"<Study of {models}{places}, {self.replications:,} replications each>"

    def _repr_html_(self) -> str:
        return self.summary().as_html()


def _written(text: str, path: Target) -> str:
    if path is not None:
        write_text(path, text)
    return text
