import numpy as np
import pytest

import tsdensity as tsd
from tests.support import autoregression


def test_the_bandwidth_follows_the_power_law():
    x = autoregression(257)
    sigma = x.std(ddof=1)
    widths = tsd.TransitionDensity(bandwidth=tsd.PowerLaw(2, 0.25, "roussas")).fit(x).bandwidth
    assert (widths.a, widths.b, widths.c) == pytest.approx((sigma / 2, sigma / 2, sigma / 4))
    assert tsd.TransitionDensity(bandwidth=tsd.PowerLaw(2, 0.25, scale=3)).fit(x).bandwidth == tsd.Bandwidth(1.5)


@pytest.mark.parametrize("settings", [{"rate": -0.2}, {"constant": 0}, {"scale": [1, 2]}, {"case": "other"}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(tsd.InputError, match=next(iter(settings))):
        tsd.PowerLaw(**settings)


def test_rosenblatts_case_lies_between_the_other_two():
    x = np.sin(np.arange(17))
    found = tsd.TransitionDensity(bandwidth=tsd.PowerLaw(1, 0.5, "rosenblatt", scale=2)).fit(x).bandwidth
    assert (found.a, found.b, found.c) == pytest.approx((0.5, 0.5, 0.25))
    with pytest.raises(tsd.InputError, match="below 2"):
        tsd.PowerLaw(case="rosenblatt", power=2)
