"""A `Predictive` as an skpro distribution, which is what sktime's `predict_proba` returns."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from skpro.distributions.base import BaseDistribution

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import InputError
from tsdensity.distributions.predictive import Predictive
from tsdensity.models.baselines import HistoricalSimulation


class PredictiveDistribution(BaseDistribution):
    """One column of distributions, each computed by a `Predictive`, with nothing approximated by sampling.

    Args:
        predictive: The distributions. It stays at hand as `.predictive`, for what skpro has no method for.
        index: A label for each row. Without `index` and `columns`, a single row is a scalar distribution.
        columns: The one column's label.

    Examples:
        >>> import tsdensity as tsd
        >>> from tsdensity.adapters.skpro import PredictiveDistribution
        >>> forecast = tsd.TransitionDensity(bandwidth="plugin").fit(tsd.datasets.load("sunspots")).forecast()
        >>> round(PredictiveDistribution(forecast).ppf(0.5).item(), 2)
        12.66
    """

    _tags: ClassVar[dict[str, Any]] = {
        "authors": "tsdensity",
        "maintainers": "tsdensity",
        "capabilities:approx": ["pdfnorm"],
        "capabilities:exact": ["mean", "var", "energy", "pdf", "log_pdf", "pmf", "cdf", "surv", "ppf"],
        "distr:measuretype": "mixed",
        "distr:paramtype": "nonparametric",
    }

    def __init__(self, predictive: Predictive, index: Any = None, columns: Any = None) -> None:
        self.predictive = predictive
        if index is not None or columns is not None or len(predictive) != 1:
            index = predictive.index if index is None else index
            columns = [0 if predictive.name is None else predictive.name] if columns is None else columns
            if (len(index), len(columns)) != (len(predictive), 1):
                raise InputError(f"Give {len(predictive)} label(s) as index and one as columns, or leave them out.")
        super().__init__(index=index, columns=columns)

    def _subset_params(self, rowidx: Any, colidx: Any, coerce_scalar: bool = False) -> dict[str, Predictive]:
        return {"predictive": self.predictive if rowidx is None else self.predictive.iloc[rowidx]}

    def _shaped(self, values: Any) -> Floats:
        return np.reshape(np.asarray(values), self.shape)

    def _row_by_row(self, method: str, points: Floats) -> Floats:
        """A method of `Predictive` at one point a row. As in skpro's own distributions, NaN gives NaN."""
        column = pd.Series(np.ravel(points), self.predictive.index, dtype=float)
        return self._shaped(getattr(self.predictive, method)(column.fillna(0.5)).where(column.notna().to_numpy()))

    def _pdf(self, x: Floats) -> Floats:
        return self._row_by_row("pdf", x)

    def _log_pdf(self, x: Floats) -> Floats:
        return self._row_by_row("logpdf", x)

    def _pmf(self, x: Floats) -> Floats:
        return self._row_by_row("point_mass", x)

    def _cdf(self, x: Floats) -> Floats:
        return self._row_by_row("cdf", x)

    def _surv(self, x: Floats) -> Floats:
        return self._row_by_row("sf", x)

    def _ppf(self, p: Floats) -> Floats:
        return self._row_by_row("quantile", p)

    def _mean(self) -> Floats:
        return self._shaped(self.predictive.mean())

    def _var(self) -> Floats:
        return self._shaped(self.predictive.var())

    def _energy_self(self) -> Floats:
        return self._shaped(2 * self.predictive.distribution.spread())

    def _energy_x(self, x: Floats) -> Floats:
        return self._row_by_row("crps", x) + self._energy_self() / 2

    def _sample(self, n_samples: int | None = None) -> Any:
        # skpro's distributions draw from numpy's global state, so that is what its users seed.
        seed = np.random.randint(2**31)  # noqa: NPY002
        draws = self.predictive.sample(1 if n_samples is None else n_samples, seed).to_numpy().T.ravel()
        if self.ndim == 0:
            return draws[0] if n_samples is None else pd.DataFrame(draws)
        index = self.index if n_samples is None else pd.MultiIndex.from_product([range(n_samples), self.index])
        return pd.DataFrame(draws, index, self.columns)

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """The instances that skpro's `check_estimator` tries."""
        forecast = HistoricalSimulation().fit(np.sin(np.arange(30))).forecast(3)
        return [{"predictive": forecast}, {"predictive": forecast.iloc[0]}]
