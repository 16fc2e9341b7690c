"""Models as a user would write them, whose forecasts can be told by eye."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import stats

import tsdensity as tsd
from tsdensity.distributions.mixture import normal
from tsdensity.models.base import Fit, Model


def around(means):
    means = np.asarray(means, dtype=float)
    return normal(means, np.ones(len(means)))


@dataclass(frozen=True, eq=False, repr=False)
class EchoFit(Fit):
    """N(m, 1), where m adds up the step's known regressors (codes for categories) and the last row of exog."""

    is_replayable = True

    def _means(self, origins, step):
        return self.history.known[origins + step].sum(axis=1) + self.history.exog[origins].sum(axis=1)

    def _future_exog(self, horizon, exog):
        return self.history.future_exog(horizon, exog)

    def _one_step(self, origins):
        return around(self._means(origins, 1))

    def _later_steps(self, steps, cumulative, exog):
        last = np.array([len(self.history) - 1])
        return [around(self._means(last, step) + np.nansum(exog)) for step in steps]

    def _steps(self, paths, exog, rng):
        for step in range(1, len(exog) + 2):
            yield rng.normal(self._means(np.array([len(self.history) - 1]), step), 1, paths)

    def summary(self):
        return tsd.RiskMetrics().fit(self.history.values).summary()


class SteppedEchoFit(EchoFit):
    is_replayable = False


@dataclass(frozen=True)
class Echo(Model):
    kind: type = EchoFit
    takes_known_exog = True

    def _fit(self, history):
        return self.kind(history)


class DuckEcho:
    """`Echo` behind the three public methods."""

    def fit(self, x, **options):
        return Echo().fit(x, **options)


@dataclass(frozen=True, eq=False, repr=False)
class LastValueFit(Fit):
    """Keeps the last value as a state, which `append` updates."""

    last: float

    def append(self, new_values, exog=None):
        return replace(super().append(new_values, exog), last=float(np.asarray(new_values)[-1]))

    def _one_step(self, origins):
        return around(np.full(len(origins), self.last))

    def _later_steps(self, steps, cumulative, exog):
        return [around([self.last]) for _ in steps]

    _steps = summary = None


class LastValue(Model):
    def _fit(self, history):
        return LastValueFit(history, history.values[-1])


class InPlace:
    """No base class, and an `append` that changes the fit and returns it or nothing."""

    def __init__(self, returns_self):
        self.returns_self = returns_self

    def fit(self, x):
        self.last = x.iloc[-1]
        return self

    def append(self, new):
        self.last = new.iloc[-1]
        return self if self.returns_self else None

    def forecast(self, horizon):
        return tsd.Predictive(around(np.full(horizon, self.last)), pd.RangeIndex(horizon))


class RunningMean:
    """The normal of all values so far, behind the three public methods. `append` changes the fit in place."""

    def fit(self, x):
        return RunningMeanFit(list(x.dropna()))


@dataclass
class RunningMeanFit:
    values: list

    def append(self, new):
        self.values.extend(new.dropna())

    def forecast(self, horizon):
        return tsd.Predictive.from_scipy(stats.norm(np.full(horizon, np.mean(self.values)), np.std(self.values)))
