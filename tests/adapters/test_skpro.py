"""The skpro distribution, against skpro's own normal and its conformance suite."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import tsdensity as tsd
from tests.support import autoregression

pytest.importorskip("skpro")

from skpro.distributions import Normal
from skpro.utils import check_estimator

from tsdensity.adapters.skpro import PredictiveDistribution

FORECAST = tsd.GaussianAR(1).fit(pd.Series(autoregression(80), name="x")).forecast(3)
OURS = PredictiveDistribution(FORECAST)
NORMAL = Normal(FORECAST.mean().to_numpy()[:, None], FORECAST.std().to_numpy()[:, None], OURS.index, OURS.columns)


def test_check_estimator():
    assert set(check_estimator(PredictiveDistribution, raise_exceptions=True, verbose=False).values()) == {"PASSED"}


@pytest.mark.parametrize("method", ["pdf", "log_pdf", "pmf", "cdf", "surv", "haz", "ppf", "energy"])
def test_a_normal_forecast_agrees_with_skpro(method):
    points = pd.DataFrame({"x": [0.9, np.nan, 0.2]}, [82, 80, 81])
    points = points.dropna() if method in ("pmf", "energy") else points
    expected = getattr(NORMAL.loc[points.index], method)(points)
    assert_frame_equal(getattr(OURS, method)(points), expected, rtol=1e-7, check_dtype=False)


def test_moments_and_single_cells():
    for method in ("mean", "var", "energy"):
        assert_frame_equal(getattr(OURS, method)(), getattr(NORMAL, method)(), rtol=1e-7)
    assert_allclose(OURS.iat[2, 0].cdf(0.3), NORMAL.iat[2, 0].cdf(0.3))


def test_draws_belong_to_their_rows_and_follow_numpys_seed():
    tables = []
    for _ in range(2):
        np.random.seed(0)  # noqa: NPY002
        tables.append(OURS.sample(10_000))
    assert_frame_equal(*tables)
    assert_allclose(tables[0].groupby(level=1).std()["x"], FORECAST.std(), rtol=4 / np.sqrt(20_000))


def test_a_point_mass_is_the_pmf():
    rain = tsd.AutoDensity(bounds=(0, None)).fit(tsd.datasets.load("seattle_rain")[-200:]).forecast()
    assert PredictiveDistribution(rain).pmf(0) == pytest.approx(rain.cdf(0).item())
    assert rain.cdf(0).item() > 0.05


def test_labels_must_match_the_rows():
    with pytest.raises(tsd.InputError, match="Give 3 label"):
        PredictiveDistribution(FORECAST, index=[1, 2])
