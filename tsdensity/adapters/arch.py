"""The models of the arch package, as models of this one. It needs the extra: `pip install tsdensity[arch]`."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.checks import look_up
from tsdensity._util.errors import InputError, TsdensityWarning, warn
from tsdensity._util.summary import Summary
from tsdensity.distributions.distribution import Continuous, Distribution
from tsdensity.distributions.mixture import Mixture
from tsdensity.distributions.scipy_laws import ScipyDensity, ScipyLaw
from tsdensity.distributions.transformed import location_scale
from tsdensity.models.base import Model
from tsdensity.models.baselines.bootstrap import resample, smoothed_residuals
from tsdensity.models.baselines.common import BaselineFit, check_length, observed_values
from tsdensity.series.history import History

try:
    from arch import arch_model
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("ArchModel needs arch. Install it with: pip install 'tsdensity[arch]'") from error

_KEYWORDS = dict.fromkeys(name for name in inspect.signature(arch_model).parameters if name not in ("y", "x"))
_LEAST_STD = 0.5
"""arch's optimiser needs data of about unit size. They are scaled by a power of ten to within ten times this."""
_VARIANCE_BOUNDS = 1e-8, 1e7
"""arch's own outermost limits on σ²: shares of the sample variance, and of the greatest square."""
_STANDARD: dict[str, Any] = {"mean": 0, "var": 1, "support": [-np.inf, np.inf]}


@dataclass(frozen=True, init=False, repr=False)
class ArchModel(Model):
    """A GARCH-type model, estimated and simulated by `arch.arch_model`.

    The first step is exact, and later ones come from arch's simulation. Gaps are passed over. Data in any unit fit
    alike, since they are scaled by a power of ten unless `rescale=False`; percent returns are mostly left as they are.

    Args:
        errors: "parametric" for the fitted `dist`, or "bootstrap" for the sample's standardised residuals, smoothed
            slightly so that they have a density.
        keywords: Those of `arch.arch_model`, such as `mean`, `lags`, `vol`, `p`, `o`, `q`, `power` and `dist`.

    Examples:
        >>> import tsdensity as tsd
        >>> fit = ArchModel(o=1, dist="skewt").fit(tsd.returns(tsd.datasets.load("wti")))
        >>> fit.params.index.tolist()
        ['mu', 'omega', 'alpha[1]', 'gamma[1]', 'beta[1]', 'eta', 'lambda']
    """

    errors: str
    keywords: tuple[tuple[str, Any], ...]

    def __init__(self, errors: str = "parametric", **keywords: Any) -> None:
        look_up("kind of errors", errors, dict.fromkeys(["parametric", "bootstrap"]))
        for name in keywords:
            look_up("keyword", name, _KEYWORDS)
        plain = {name: tuple(value) if np.ndim(value) else value for name, value in keywords.items()}
        object.__setattr__(self, "errors", errors)
        object.__setattr__(self, "keywords", tuple(sorted(plain.items())))

    def __repr__(self) -> str:
        return f"ArchModel({', '.join(f'{k}={v!r}' for k, v in (('errors', self.errors), *self.keywords))})"

    def _on(self, values: Floats) -> Any:
        keywords: Any = {name: list(value) if isinstance(value, tuple) else value for name, value in self.keywords}
        try:
            return arch_model(values, **keywords | {"rescale": False})
        except (TypeError, ValueError) as error:
            raise InputError(f"arch refuses {self!r} on {len(values):,} values: {error}") from None

    def _units(self, values: Floats) -> tuple[float, float]:
        """A round centre and a power of ten."""
        if dict(self.keywords).get("rescale") is False:
            return 0.0, 1.0
        unit = 10.0 ** np.floor(np.log10(values.std() / _LEAST_STD))
        return float(np.round(values.mean() / unit, -1) * unit) * self._on(values).constant, float(unit)

    def _fit(self, history: History) -> "ArchFit":
        values = observed_values(self, history)
        centre, unit = self._units(values)
        model = self._on((values - centre) / unit)
        count = model.num_params + model.volatility.num_params + model.distribution.num_params
        check_length(len(values), (model.hold_back or 0) + count + 2)
        with np.errstate(all="ignore"):
            result = model.fit(disp="off", show_warning=False)
        resids, residuals = (column[~np.isnan(result.resid)] for column in (result.resid, result.std_resid))
        if not (np.isfinite(result.loglikelihood) and residuals.std() > 0):
            raise InputError(f"arch found no estimate of {self!r} for this series. Try a simpler model.")
        if result.convergence_flag:
            warn(f"arch's optimiser did not converge: {result.optimization_result.message}.", TsdensityWarning)
        backcast = model.volatility.backcast(resids)
        return ArchFit(history, self, result.params, centre, unit, backcast, float(resids.var()), residuals)


@dataclass(frozen=True, eq=False)
class _ErrorLaw(ScipyLaw):
    """Copies of one of arch's standardised distributions."""

    dist: Any
    shape: pd.Series
    count: int = 1

    def __len__(self) -> int:
        return self.count

    def take(self, rows: Ints) -> "_ErrorLaw":
        return replace(self, count=len(rows))

    def _call(self, method: str, *points: Floats) -> Any:
        if not points:
            return np.multiply.outer(_STANDARD[method], np.ones((len(self), 1)))
        flat, shape = np.array(points[0], dtype=float).ravel(), self.shape.to_numpy()
        # The upper tail is the lower one of the mirror image, which differs only in the sign of the skew.
        mirrored = np.where(self.shape.index == "lambda", -shape, shape)
        values = {
            "logpdf": lambda: self.dist.loglikelihood(shape, flat, np.ones(len(flat)), individual=True),
            "cdf": lambda: self.dist.cdf(flat, shape),
            "sf": lambda: self.dist.cdf(-flat, mirrored),
            "ppf": lambda: self.dist.ppf(flat, shape),
            "isf": lambda: -self.dist.ppf(flat, mirrored),
        }[method]()
        return np.reshape(values, points[0].shape) + np.zeros((len(self), 1))


@dataclass(frozen=True, eq=False, repr=False)
class ArchFit(BaselineFit):
    """The filters run on with `append`; the parameters and the bootstrap's residuals stay.

    Attributes:
        params: arch's estimates, for the series less `centre` and divided by `unit`.
    """

    model: ArchModel
    params: pd.Series
    centre: float
    unit: float
    backcast: Any
    variance: float
    residuals: Floats

    @property
    def _scaled(self) -> Floats:
        return (self._observed - self.centre) / self.unit

    def _fixed(self, values: Floats) -> Any:
        with np.errstate(all="ignore"):
            return self.model._on(values).fix(self.params.to_numpy())

    def _own(self, part: Any) -> pd.Series:
        return self.params[part.parameter_names()]

    @cached_property
    def _errors(self) -> Continuous:
        if self.model.errors == "bootstrap":
            return smoothed_residuals(self.residuals)
        dist = self.model._on(self._scaled).distribution
        return ScipyDensity(_ErrorLaw(dist, self._own(dist)))

    @cached_property
    def _filtered(self) -> tuple[Floats, Floats]:
        """The mean and the standard deviation of each value and of the next. The latter is NaN where arch holds back.

        arch bounds each variance by figures from the whole series. Here they come from no later value.
        """
        values = np.append(self._scaled, 0)
        fixed = self._fixed(values)
        is_used, volatility = ~np.isnan(fixed.resid), fixed.model.volatility
        resids, sigma2 = fixed.resid[is_used], np.full(len(values), np.nan)
        greatest = 1 + np.maximum.accumulate(np.append(0, resids[:-1] ** 2))
        bounds = np.column_stack([np.full(len(resids), self.variance), greatest]) * _VARIANCE_BOUNDS
        sigma2[is_used] = volatility.compute_variance(
            np.array(self._own(volatility)), resids, np.zeros(len(resids)), self.backcast, bounds
        )
        means = fixed.model.regressors @ self.params.to_numpy()[: fixed.model.num_params]
        return self.centre + self.unit * means, self.unit * np.sqrt(sigma2)

    def _one_step(self, origins: Ints) -> Distribution:
        return location_scale(self._errors, *(column[self._seen(origins), None] for column in self._filtered))

    def _steps(self, paths: int, exog: Floats, rng: np.random.Generator) -> Iterator[Floats]:
        fixed, errors = self._fixed(self._scaled), self._errors
        dist = type(fixed.model.distribution)(seed=rng)
        draw = (
            partial(resample, errors, rng=rng)
            if isinstance(errors, Mixture)
            else dist.simulate(self._own(dist).to_numpy())
        )
        forecast = fixed.forecast(horizon=len(exog) + 1, method="simulation", simulations=paths, rng=draw)
        return iter(self.centre + self.unit * forecast.simulations.values[-1].T)

    def summary(self) -> Summary:
        """The model, arch's estimates and the latest volatility."""
        facts = {"Model": repr(self.model), "Latest volatility": f"{self._filtered[1][-1]:.6g}"}
        if (self.centre, self.unit) != (0, 1):
            facts["Estimated on"] = f"(x − {self.centre:g}) / {self.unit:g}"
        return self._summary("arch", facts, [self.params.to_frame("coefficient")])
