from dataclasses import dataclass, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tsdensity as tsd
from tests.own_models import InPlace, LastValue
from tests.support import autoregression
from tsdensity.models.baselines.riskmetrics import RiskMetricsFit
from tsdensity.series.history import as_history

RAMP = np.arange(20.0)


class Recentring:
    def append(self, new_values, exog=None):
        longer = super().append(new_values, exog)
        return replace(longer, mean=longer.history.values[-1])


@dataclass(frozen=True, eq=False, repr=False)
class RecentredFit(Recentring, RiskMetricsFit):
    pass


class Recentred(tsd.RiskMetrics):
    def _fit(self, history):
        return RecentredFit(history, 0.9, history.values[-1], 1.0)


@pytest.mark.parametrize("model", [LastValue(), Recentred(), InPlace(True), InPlace(False)])
@pytest.mark.parametrize("horizon", [1, 3])
def test_a_fit_with_a_state_sees_nothing_after_its_origin(model, horizon):
    record = tsd.backtest(model, RAMP, start=10, refit=6, horizon=horizon)
    assert_allclose(record.forecasts.mean(), RAMP[9:-horizon])


def test_replay_is_lost_by_overriding_append_or_forecast_and_can_be_opted_into_again():
    class Renamed(RiskMetricsFit):
        pass

    class Shifted(RiskMetricsFit):
        def forecast(self, horizon=1):
            return super().forecast(horizon + 1).iloc[1:]

    class Child(Shifted):
        pass

    class Promised(Shifted):
        is_replayable = True

    kinds = Renamed, Shifted, Child, Promised
    assert [kind(as_history(RAMP), 0.9, 0, 1).is_replayable for kind in kinds] == [True, False, False, True]


@pytest.mark.parametrize("model", [tsd.TransitionDensity(), tsd.GaussianAR(), tsd.HistoricalSimulation()], ids=repr)
def test_our_fits_replay_along_a_longer_history(model):
    x = autoregression(60)
    fit = model.fit(x[:50])
    assert fit.is_replayable
    expected = [fit.append(x[50 : origin + 1]).forecast(2).mean().iloc[-1] for origin in (52, 57)]
    assert_allclose(fit.forecast_from(np.array([52, 57]), 2, along=as_history(x)).mean().ravel(), expected)


def test_a_fit_with_a_state_goes_forward_but_never_back():
    fit = LastValue().fit(RAMP[:10])
    assert_allclose(fit.forecast_from(np.array([14, 9, 11]), along=as_history(RAMP)).mean().ravel(), [14, 9, 11])
    with pytest.raises(tsd.InputError, match="cannot go back to row 5"):
        fit.forecast_from(np.array([5]))
