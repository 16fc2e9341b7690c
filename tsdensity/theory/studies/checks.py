"""`check_theory`: the standard checks of the paper's results, and controls that show that they can fail."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats, Seed
from tsdensity._util.errors import InputError
from tsdensity._util.summary import Summary
from tsdensity.kde.inference.uncertainty import as_seed
from tsdensity.kde.selectors.power_law import PowerLaw
from tsdensity.kde.transitions import robust_scale
from tsdensity.models.transition.model import TransitionDensity
from tsdensity.theory import terms
from tsdensity.theory.processes import AR, Process
from tsdensity.theory.processes.base import is_gaussian
from tsdensity.theory.studies.running import monte_carlo
from tsdensity.theory.studies.study import Study
from tsdensity.theory.studies.verdicts import (
    Verdict,
    as_frame,
    check_bias,
    check_covariance,
    check_limit_law,
    check_unbiased_limit,
    check_variance,
    in_words,
)
from tsdensity.theory.truth import Truth

SIZES, REPLICATIONS = (500, 5_000, 20_000), 2_000
_INTERVALS = 100
"""No check uses the intervals, and they take most of a replication's time."""
_CASES = {"equal": "equal", "roussas": "Roussas"}
_RULES = {"optimal": (0.9, 1 / 6), "undersmoothed": (0.8, 1 / 4)}
"""The constant and the rate of each bandwidth. Only the second has na⁶ → 0, as Theorem 3 asks."""


def _name(case: str, rule: str) -> str:
    return f"{case} {rule}"


def printed_bias(study: Study) -> Floats:
    """Lemma 1 with the Gaussian B₁ as it is printed, for each row of an equal-case study. NaN unless z = μ."""
    process: Any = study.plan.process
    y, z, a = (study.table[name].to_numpy() for name in ("y", "z", "bandwidth"))
    own, lagged = process.autocovariances(2)
    noise = own - lagged**2 / own
    squares = (y - process.mean) ** 2 / noise
    b1 = (1 + (lagged / own) ** 2) * squares * np.exp(-squares / 2) / np.sqrt(4 * np.pi * noise**3)
    return np.where(np.abs(z - process.mean) < 0.05 * np.sqrt(own), a**2 * (b1 - terms.b2(process, y, z)), np.nan)


@dataclass(frozen=True, eq=False, repr=False)
class TheoryCheck:
    """Four studies, named as "equal optimal" or "roussas undersmoothed", and the verdicts drawn from them."""

    studies: dict[str, Study]

    def of_case(self, case: str) -> tuple[Study, Study]:
        """The optimal and the undersmoothed study of the case "equal" or "roussas"."""
        return self.studies[_name(case, "optimal")], self.studies[_name(case, "undersmoothed")]

    def _claims(self) -> dict[str, Verdict]:
        verdicts: dict[str, Verdict] = {}
        for case, name in _CASES.items():
            optimal, narrow = self.of_case(case)
            verdicts |= {
                f"Lemma 1, {name} case": check_bias(optimal),
                f"Lemma 2, {name} case": check_variance(optimal),
                f"Theorem 3, {name} case": check_limit_law(narrow),
                f"Covariance across y, {name} case": check_covariance(narrow),
            }
        return verdicts

    def _controls(self) -> dict[str, Verdict]:
        study, roussas = self.of_case("equal")[0], self.of_case("roussas")[1]
        controls = (
            {"Control: printed Gaussian B1": check_bias(study, printed_bias(study))}
            if is_gaussian(study.plan.process) and study.plan.states.shape[1] == 1
            else {}
        )
        return controls | {
            "Control: doubled variance": check_variance(study, 2 * study.table["variance_lemma"]),
            "Control: no bias at the rate 1/6": check_unbiased_limit(study),
            "Control: Roussas case independent in y": check_covariance(roussas, 0),
        }

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """A row for each check, with the fields of a `Verdict`. A `control` is a false claim, which ought to fail."""
        return pd.concat(
            [as_frame(self._claims()).assign(control=False), as_frame(self._controls()).assign(control=True)]
        )

    @property
    def table(self) -> pd.DataFrame:
        """The studies' tables as one."""
        return self.stacked(lambda study: study.table)

    def stacked(self, table: Callable[[Study], pd.DataFrame]) -> pd.DataFrame:
        """Any table of each study, such as `Study.rates`, as one."""
        tables = {name: table(study) for name, study in self.studies.items()}
        return pd.concat(tables, names=["study"]).reset_index(0).reset_index(drop=True)

    def findings(self) -> list[str]:
        """The verdicts in words, after a headline."""
        table = self.verdicts
        claims, controls = table["result"][~table["control"]], table["result"][table["control"]]
        headline = (
            f"{(claims == 'passed').sum()} of {len(claims)} checks of the theory passed and "
            f"{(claims == 'failed').sum()} failed. {(controls == 'failed').sum()} of {len(controls)} controls, which "
            "are false on purpose, were rejected."
        )
        cautions = [f"{name}: {caution}" for name, study in self.studies.items() for caution in study.cautions()]
        return [headline, *in_words(table), *cautions]

    def _ratios(self) -> pd.DataFrame:
        """Simulation over theory, at the point with the greatest density."""
        table = self.table[self.table["study"].isin([_name(case, "optimal") for case in _CASES])]
        table = table.loc[table.groupby(["study", "n"])["truth"].idxmax()].set_index(["study", "n"])
        ratios = {
            "bias/theory": table["bias"] / table["bias_theory"],
            "mcse": table["bias_mcse"] / table["bias_theory"].abs(),
            "var/lemma": table["variance"] / table["variance_lemma"],
            "mcse ": table["variance_mcse"] / table["variance_lemma"],
            "var/leading": table["variance"] / table["variance_leading"],
        }
        return table[["y", "z"]].assign(**ratios).round(3)

    def summary(self) -> Summary:
        """The verdicts, the ratios of simulation to theory, and the findings."""
        study = self.of_case("equal")[0]
        facts = {name: fact for name, fact in study.facts().items() if name != "Model"}
        facts["n"] = "; ".join(f"{n:,}" for n in study.sizes)
        shown = self.verdicts[["result", "statistic", "margin", "pvalue"]].round(3).rename_axis(None)
        return Summary("Checks of the asymptotic theory", facts, [shown, self._ratios()], self.findings())

    def __repr__(self) -> str:
        return self.summary().as_text()

    def _repr_html_(self) -> str:
        return self.summary().as_html()


def check_theory(
    process: Process | None = None,
    n: Sequence[int] = SIZES,
    points: Sequence[Any] | None = None,
    replications: int = REPLICATIONS,
    rng: Seed = 0,
    n_jobs: int | None = None,
    *,
    kernel: str = "gaussian",
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
) -> TheoryCheck:
    """Check Lemma 1, Lemma 2, Theorem 3 and the covariance across y, in the equal and in the Roussas case.

    The arguments are those of `monte_carlo`, but `checkpoint` is a folder, with a file for each of the four studies.
    The default process is a Gaussian AR(1) with σ = 1 and ρ = 0.5.
    """
    process, seed = AR(0.5, 0.75**0.5) if process is None else process, as_seed(rng)
    truth = Truth(process)
    scale = float(f"{min(robust_scale(truth.pilot), robust_scale(np.diff(truth.pilot))):.2g}")
    folder, studies = None if checkpoint is None else _folder(checkpoint), {}
    for case in _CASES:
        for rule, (constant, rate) in _RULES.items():
            model = TransitionDensity(kernel=kernel, bandwidth=PowerLaw(constant, rate, case, scale))
            path = None if folder is None else folder / f"{case}-{rule}.npz"
            studies[_name(case, rule)] = monte_carlo(
                process,
                model,
                n,
                points,
                replications,
                seed,
                n_jobs,
                intervals=_INTERVALS,
                integrated=False,
                checkpoint=path,
                progress=progress,
            )
    return TheoryCheck(studies)


def _folder(path: str | os.PathLike[str]) -> Path:
    folder = Path(path).expanduser()
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the checkpoints' folder {folder}: {error.strerror}. Choose another.") from None
    return folder
