"""Every fit comes back as it was, or is refused when it is saved."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from dateutil import tz
from pandas.testing import assert_frame_equal

import tsdensity as tsd
from tests.every_model import MODELS
from tests.io.saved.cases import INDEXES, NAMES, assert_same, dates, series
from tsdensity.models.baselines.riskmetrics import RiskMetricsFit

pytestmark = pytest.mark.filterwarnings("ignore::tsdensity.SparseStateWarning")

MORE_MODELS = {
    "given": tsd.TransitionDensity(np.int64(2), bandwidth=tsd.Bandwidth(0.5, [1, 2], shear=0.1), bounds=[None, None]),
    "power law": tsd.TransitionDensity(bandwidth=tsd.PowerLaw(np.float32(1.1))),
    "pilot at a point": tsd.TransitionDensity(bandwidth=tsd.PilotPlugIn(z=np.array([10.0]), y=10)),
    "pool": tsd.Pool([tsd.ShearedDensity(), tsd.PlainDensity(log=True)], weights=[1, 2], seasons=12),
}
TAKE_EXOG = [tsd.TransitionDensity(bounds=(0, None)), tsd.AutoDensity(bounds=(0, 20))]


def assert_same_forecasts(loaded, saved, **exog):
    assert_same(loaded, saved)
    tables = [fit.forecast(2, **exog).to_frame() for fit in (loaded, saved)]
    assert_frame_equal(*tables, check_exact=True)
    assert_frame_equal(*(fit.simulate(2, 5, rng=0, **exog) for fit in (loaded, saved)), check_exact=True)
    assert str(loaded.summary()) == str(saved.summary())


@pytest.mark.parametrize("name", MODELS | MORE_MODELS)
def test_every_model_forecasts_and_appends_identically(name, reloaded):
    x = series()
    fit = (MODELS | MORE_MODELS)[name].fit(x.drop(x.index[20]))
    loaded = reloaded(fit)
    assert_same_forecasts(loaded, fit)
    assert_same_forecasts(loaded.append([10.5, 9.5]), fit.append([10.5, 9.5]))


@pytest.mark.parametrize("model", TAKE_EXOG)
def test_exog_and_bounds(model, reloaded):
    x = series()
    fit = model.fit(x, pd.concat([series(name=7, seed=1), series(name=("a", "b"), seed=2)], axis=1))
    loaded, row = reloaded(fit), [[10.0, 9.0]]
    assert_same_forecasts(loaded, fit, exog=row)
    assert_same_forecasts(loaded.append([11], row), fit.append([11], row), exog=row)
    with pytest.raises(tsd.InputError, match="outside the bounds"):
        loaded.append([-1], row)


@pytest.mark.parametrize("name", ["seattle_rain", "elnino"])
def test_zeros_and_seasons(name, reloaded):
    fit = tsd.AutoDensity().fit(tsd.datasets.load(name)[-300:])
    assert fit.has_atom or fit.seasons
    assert_same_forecasts(reloaded(fit), fit)


@pytest.mark.parametrize(("index", "freq"), INDEXES.values(), ids=list(INDEXES))
def test_every_calendar_goes_on(index, freq, reloaded):
    x = series(index)
    fit = tsd.RiskMetrics().fit(x.iloc[:-3], freq=freq)
    assert_same_forecasts(reloaded(fit), fit)
    assert_same_forecasts(reloaded(fit).append(x.iloc[-2:]), fit.append(x.iloc[-2:]))
    assert_same(reloaded(fit).history.future(30), fit.history.future(30))


def in_dateutil_zone(zone):
    try:
        return series(dates("h", "2021-03-25 11:00", tz=zone))
    except AttributeError:
        pytest.skip("This pandas cannot use the zones of this dateutil.")


def test_a_dateutil_zone_comes_back_by_its_name(reloaded):
    fit = tsd.RiskMetrics().fit(in_dateutil_zone(tz.gettz("Europe/London")))
    assert list(map(str, reloaded(fit).history.future(9))) == list(map(str, fit.history.future(9)))


def test_empty_steps_at_the_end_are_remembered(reloaded):
    fit = tsd.RiskMetrics().fit([1, 3, 2, 4]).append([np.nan, np.nan])
    assert reloaded(fit).append(5).history.index[-1] == 6


@pytest.mark.parametrize("name", NAMES, ids=ascii)
def test_names_keep_their_type(name, reloaded):
    assert_same(reloaded(tsd.RiskMetrics().fit(series(name=name))).history.name, name)


def test_pairs(reloaded):
    fit = tsd.TransitionDensity(bandwidth="cv_ml").fit_pairs(series(), series(name="wind", seed=1))
    assert_same(reloaded(fit), fit)
    assert_frame_equal(reloaded(fit).given([9, 10]).to_frame(), fit.given([9, 10]).to_frame(), check_exact=True)


def nameless_zone():
    rules = Path(tz.gettz("Europe/London")._filename).read_bytes()
    return tz.tzfile(io.BytesIO(rules), filename="/etc/localtime")


@dataclass(frozen=True)
class OwnSelector(tsd.PlugIn):
    pass


class OwnModel(tsd.TransitionDensity):
    pass


class OwnFit(RiskMetricsFit):
    pass


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda x: OwnModel().fit(x), "fit.model is of the type OwnModel.*Use pickle"),
        (lambda x: OwnFit(tsd.RiskMetrics().fit(x).history, 0.9, 0, 1), "fit is of the type OwnFit"),
        (lambda x: tsd.TransitionDensity(bandwidth=OwnSelector()).fit(x), "OwnSelector.*bandwidth=fit.bandwidth"),
        (lambda x: tsd.RiskMetrics().fit(x.rename(object())), "fit.history.name is of the type object.*plain labels"),
        (lambda x: tsd.RiskMetrics().fit(in_dateutil_zone(nameless_zone())), "zone that has no name"),
    ],
)
def test_what_cannot_be_saved_is_named_and_the_old_file_stays(make, message, path):
    path.write_text("before")
    fit = make(series())
    with pytest.raises(tsd.InputError, match=message):
        fit.save(path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["before"]
