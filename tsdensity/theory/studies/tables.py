"""Statistics of the replications at one n, each with its Monte Carlo standard error, beside the theory.

A standard error is that of the mean of the statistic's influence function, so none assumes normality.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy
from scipy.special import ndtr

from tsdensity._util.arrays import Floats
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.kernels import get_kernel
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.bivariate import BivariateKernel
from tsdensity.kde.selectors import resolve
from tsdensity.kde.weights import get_method
from tsdensity.theory.expansion import Expansion
from tsdensity.theory.serial import Serial
from tsdensity.theory.studies.plan import Plan, ResultColumns, as_bandwidth
from tsdensity.theory.targets import TARGETS
from tsdensity.theory.truth import Section, Truth

_SCORES = np.linspace(-3.6, 3.6, 19)
"""A variance is integrated over the quantiles at these normal scores."""


def _averaged(name: str, draws: pd.DataFrame) -> dict[str, Any]:
    return {name: draws.mean().to_numpy(), f"{name}_mcse": draws.sem().to_numpy()}


def _studentised(draws: pd.DataFrame) -> pd.DataFrame:
    return (draws - draws.mean()) / draws.std(ddof=0)


def _correlation(covariance: Floats) -> Floats:
    scales = np.sqrt(np.where(np.diag(covariance) > 0, np.diag(covariance), np.nan))
    correlation = covariance / np.outer(scales, scales)
    # An asymptotic covariance need not be a proper one at wide bandwidths.
    return np.where(np.abs(correlation) <= 1 + 1e-9, correlation.clip(-1, 1), np.nan)


@dataclass(frozen=True, eq=False)
class Replications:
    """The replications at one n. The theory is taken at their mean bandwidth."""

    plan: Plan
    truth: Truth
    n: int
    draws: ResultColumns

    @cached_property
    def errors(self) -> pd.DataFrame:
        """A row for each replication and a column for each point."""
        return pd.DataFrame(np.where(np.isfinite(self.draws.estimate), self.draws.estimate - self.plan.truth, np.nan))

    @cached_property
    def bandwidth(self) -> Bandwidth | None:
        widths = self.draws.bandwidth[~np.isnan(self.draws.bandwidth[:, 0])]
        return as_bandwidth(widths.mean(axis=0)) if len(widths) else None

    @cached_property
    def _theory(self) -> tuple[Expansion, Bandwidth] | None:
        model = self.plan.kernel_model
        if model is None or self.bandwidth is None or not self.truth.is_exact:
            return None
        if resolve(model.bandwidth).varies or isinstance(model.kernel, BivariateKernel):
            return None
        return TARGETS[self.plan.target](
            self.truth, get_kernel(model.kernel), get_method(model.method).balanced
        ), self.bandwidth

    def _is_interior(self, y: Floats, z: Floats, bandwidth: Bandwidth) -> Any:
        """Whether a point is three bandwidths inside the model's bounds, as the theory assumes."""
        lower, upper = Bounds.parse(getattr(self.plan.model, "bounds", None))
        place, reach = np.column_stack([y, z]), 3 * np.append(bandwidth.a, bandwidth.per_variable(z.shape[1])[0])
        return ((place - reach >= lower) & (place + reach <= upper)).all(axis=1)

    @cached_property
    def _predicted(self) -> Floats:
        """The bias, the leading variance and the refined one, as rows."""
        if self._theory is None:
            return np.full((3, len(self.plan.y)), np.nan)
        (theory, bandwidth), y, z = self._theory, self.plan.y, self.plan.z
        variances = (theory.variance(y, z, self.n, bandwidth, refined) for refined in (False, True))
        values = y if self.plan.target in ("density", "cdf") else self.plan.truth
        return np.where(self._is_interior(values, z, bandwidth), [theory.bias(y, z, bandwidth), *variances], np.nan)

    @cached_property
    def _serial(self) -> Serial | None:
        return self._theory and Serial(self._theory[0], self.n, self._theory[1])

    def _covariance(self, diagonal: bool) -> Floats:
        """With the terms between transitions. NaN wherever the lemmas give no leading variance."""
        known = np.where(np.isnan(self._predicted[1]), np.nan, 1)
        found = (
            self._serial.covariance(self.plan.y, self.plan.z, diagonal)
            if self._serial and not np.isnan(known).all()
            else np.nan
        )
        return found * (known if diagonal else np.outer(known, known))

    def _integrated_variance(self, section: Section, state: Floats) -> float:
        assert self._serial is not None
        if self.plan.target in ("density", "cdf"):
            y = section.quantile(ndtr(_SCORES))
            weights = np.gradient(y)
        else:
            y, weights = self._serial.theory.nodes(section)
        return float(weights @ self._serial.covariance(y, np.tile(state, (len(y), 1)), diagonal=True))

    def _predicted_integral(self) -> Floats:
        integrals = np.full(len(self.plan.states), np.nan)
        if self._theory is not None:
            theory, bandwidth = self._theory
            for slot, (section, state) in enumerate(
                zip(self.plan.sections, self.plan.states[: self.plan.slots.max() + 1], strict=False)
            ):
                if self._is_interior(section.quantile([0.05, 0.95]), np.array([state, state]), bandwidth).all():
                    squared_bias = theory.integrated(section, state, self.n, bandwidth, refined=True)[0]
                    integrals[slot] = squared_bias + self._integrated_variance(section, state)
        return integrals[self.plan.slots]

    def _coverage(self, variance: Floats) -> dict[str, Any]:
        """That of the estimate ± its simulated standard deviations, or of the plain interval; and the package's own."""
        request, draws, (bias, leading, _) = self.plan.request, self.draws, self._predicted
        is_covered = (draws.lower <= self.plan.truth) & (self.plan.truth <= draws.upper)
        own = inferred = pd.DataFrame(np.where(np.isnan(draws.lower), np.nan, is_covered))
        sd = np.sqrt(np.where(variance > 0, variance, np.nan))
        half = request.pointwise * np.sqrt(leading)
        if request.interval != "plain" or not self.plan.kernel_model:
            own = (self.errors.abs() <= request.pointwise * self.errors.std()).astype(float).where(self.errors.notna())
            half = request.pointwise * sd
        return (
            _averaged("coverage", own)
            | {"coverage_theory": ndtr((half - bias) / sd) - ndtr((-half - bias) / sd)}
            | _averaged("inference_coverage", inferred * (np.nan if own is inferred else 1))
        )

    def _labels(self) -> dict[str, Any]:
        names = ["z", *(f"z{j + 1}" for j in range(1, self.plan.states.shape[1]))]
        return {"n": self.n, self.plan.point_label: self.plan.y, **dict(zip(names, self.plan.z.T, strict=True))}

    def table(self) -> pd.DataFrame:
        errors, draws, (bias, leading, refined) = self.errors, self.draws, self._predicted
        count, variance = errors.count(), self._covariance(diagonal=True)
        return pd.DataFrame(
            self._labels()
            | {"truth": self.plan.truth}
            | _averaged("bias", errors)
            | {"bias_theory": bias}
            | _averaged("variance", (errors - errors.mean()) ** 2 * count / (count - 1))
            | {"variance_leading": leading, "variance_lemma": refined, "variance_theory": variance}
            | _averaged("mse", errors**2)
            | {"mse_theory": bias**2 + variance}
            | _averaged("mise", pd.DataFrame(draws.squared_error[:, self.plan.slots]))
            | {"mise_theory": self._predicted_integral()}
            | self._coverage(variance)
            | {"bandwidth": np.nan if self.bandwidth is None else self.bandwidth.a}
            | {
                "replications": len(errors),
                "failed": len(errors) - count,
                "intervals": (~np.isnan(draws.lower)).sum(axis=0),
            }
        )

    def overall(self) -> pd.DataFrame:
        """By replication: the squared error averaged over the points, and the integrated one over the states."""
        integrated = self.draws.squared_error[:, self.plan.averaged].mean(axis=1)
        return pd.DataFrame({"mse": (self.errors**2).mean(axis=1, skipna=False), "mise": integrated})

    def against(self, baseline: "Replications") -> dict[str, float]:
        """The means of `overall`, and their paired differences from a baseline's on the same series."""
        row: dict[str, float] = {}
        for (name, own), (_, other) in zip(self.overall().items(), baseline.overall().items(), strict=True):
            difference = own - other
            paired, others = own[difference.notna()], other[difference.notna()]
            level = others.mean() or np.nan
            ratio = paired.mean() / level
            row |= {str(name): own.mean(), f"{name}_mcse": own.sem()}
            row |= {f"{name}_difference": difference.mean(), f"{name}_difference_mcse": difference.sem()}
            row |= {f"{name}_ratio": ratio, f"{name}_ratio_mcse": (paired - ratio * others).sem() / level}
        return row

    def standardised(self) -> pd.DataFrame:
        """The errors over the theory's refined standard deviation, or over their own if the model has no theory."""
        refined = self._predicted[2]
        return self.errors / (np.sqrt(np.where(refined > 0, refined, np.nan)) if self._theory else self.errors.std())

    def normality(self) -> pd.DataFrame:
        t, scores = _studentised(self.errors), self.standardised()
        skewness, kurtosis = (t**3).mean(), (t**4).mean()
        return pd.DataFrame(
            self._labels()
            | _averaged("mean", scores)
            | {"std": scores.std(), "std_mcse": scores.std() * (t**2).sem() / 2}
            | {"skewness": skewness, "skewness_mcse": (t**3 - 3 * t - 1.5 * skewness * t**2).sem()}
            | {"excess_kurtosis": kurtosis - 3}
            | {"excess_kurtosis_mcse": (t**4 - 4 * skewness * t - 2 * kurtosis * t**2).sem()}
            | {"jarque_bera_pvalue": t.apply(_jarque_bera), "distance": scores.apply(normal_distance)}
        )

    def _predicted_correlations(self, refined: bool) -> Floats:
        y, slots = self.plan.y, self.plan.slots
        covariance = np.zeros((len(y), len(y)))
        if self._theory is not None:
            theory, bandwidth = self._theory
            for slot, state in enumerate(self.plan.states[: slots.max() + 1]):
                own = np.flatnonzero((slots == slot) & ~np.isnan(self._predicted[1]))
                covariance[np.ix_(own, own)] = theory.covariance(y[own], state, self.n, bandwidth, refined)
        return _correlation(covariance)

    def correlations(self) -> pd.DataFrame:
        first, second = np.triu_indices(len(self.plan.y), 1)
        t, simulated = _studentised(self.errors), self.errors.corr().to_numpy()[first, second]
        mcse = [
            (t[i] * t[j] - r * (t[i] ** 2 + t[j] ** 2) / 2).sem()
            for i, j, r in zip(first, second, simulated, strict=True)
        ]
        labels = {name: values for name, values in self._labels().items() if name != "n"}
        return pd.DataFrame(
            {"n": self.n}
            | {name: values[first] for name, values in labels.items()}
            | {f"other_{name}": values[second] for name, values in labels.items()}
            | {"correlation": simulated, "correlation_mcse": np.array(mcse)}
            | {"correlation_leading": self._predicted_correlations(False)[first, second]}
            | {"correlation_lemma": self._predicted_correlations(True)[first, second]}
            | {"correlation_theory": _correlation(self._covariance(diagonal=False))[first, second]}
        )


def _jarque_bera(scores: pd.Series) -> float:
    return float(scipy.stats.jarque_bera(scores.dropna()).pvalue) if scores.count() > 1 else np.nan


def normal_distance(scores: pd.Series) -> float:
    """Kolmogorov's distance between the scores' distribution function and the standard normal one."""
    return float(scipy.stats.ks_1samp(scores.dropna(), ndtr, method="asymp").statistic) if scores.count() else np.nan
