"""Each stage between a series and a member's residuals, against what the series was made of."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tsdensity as tsd
from tsdensity.distributions.bounds import Bounds
from tsdensity.models.location_scale.adjusted import Adjusted
from tsdensity.models.location_scale.events import Event, EventReader
from tsdensity.models.location_scale.preparation import estimate_preparation
from tsdensity.models.location_scale.transform import Transform
from tsdensity.models.protocol.estimated import Setting
from tsdensity.models.protocol.prepared import Prepared
from tsdensity.series.history import as_history

WEEK = np.array([0, 0, 0, 0, 0, 6, 6.0])


def eventful(count=700):
    """A weekly pattern and unit noise, with a typo, a level shift and a gap."""
    x = 50 + np.resize(WEEK, count) + np.random.default_rng(0).standard_normal(count)
    x[300] += 40
    x[450:] += 25
    x[600:604] = np.nan
    return pd.Series(x, pd.date_range("2021-01-04", periods=count))


def prepared(x):
    return Prepared.of(as_history(x), Bounds())


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_transform_is_inverted_and_differentiated_far_beyond_the_sample(log, sign):
    values, x = sign * np.random.default_rng(0).lognormal(size=200), np.linspace(-500, 500, 41)
    transform = Transform.of(values, log, sign)
    assert_allclose(transform.inverse(transform.forward(x)), x, atol=1e-9)
    assert_allclose(2e-7 / (transform.forward(x + 1e-7) - transform.forward(x - 1e-7)), transform.slope(x), rtol=1e-3)


def test_the_reader_finds_the_events_that_were_put_in_and_no_others():
    values = eventful().to_numpy() - np.resize(WEEK, 700)
    reading = EventReader.of(values).read(values)
    assert {row: reading.events[row] for row in np.flatnonzero(reading.events)} == {
        300: Event.ONE_OFF,
        450: Event.SHIFT,
    }
    assert reading.offsets[-1] == pytest.approx(25, abs=1)


def test_the_adjusted_series_is_the_noise_alone():
    series = prepared(eventful())
    preparation = estimate_preparation(series, Setting(False, None, ()))[0]
    adjusted, unit = Adjusted.of(series, preparation), preparation.transform.unit
    assert_allclose(unit * adjusted.outlook.effect[-8:-1], WEEK - WEEK.mean(), atol=0.45)
    assert unit * adjusted.values.std() == pytest.approx(1, abs=0.12)
    assert np.flatnonzero(~adjusted.is_transition).tolist() == [0, 600, 601, 602, 603, 604]


def test_a_run_of_the_random_walk_has_the_changes_as_innovations():
    x = np.random.default_rng(0).standard_normal(300).cumsum()
    member = tsd.RandomWalkDensity(drift=False, seasons=None).estimate(prepared(x))
    unit = member.filters.preparation.transform.unit
    assert_allclose(unit * member.run.innovations[30:], np.diff(x)[29:], atol=1e-4)
    assert member.past.y.std() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("model", [tsd.FilteredDensity(), tsd.TrendDensity(log=True), tsd.LocalLinearDensity()])
def test_a_state_that_is_moved_on_in_pieces_is_the_one_from_a_single_run(model):
    x = eventful()
    stepped = fit = model.fit(x[:280])
    for first in range(280, 700, 7):
        stepped = stepped.append(x[first : first + 7])
    once, pieces = fit.append(x[280:])._forecaster, stepped._forecaster
    whole = once.filters.run(Adjusted.of(Prepared(stepped.history, fit._support), once.filters.preparation))
    for name in ("mean", "mean_sd", "scale", "innovations"):
        assert_array_equal(getattr(pieces.run, name), getattr(whole, name))
    assert_array_equal(pieces.past.z, once.past.z)
    assert pieces.run.resumed.row > 600
