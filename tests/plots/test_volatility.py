import pytest
from numpy.testing import assert_allclose

import tsdensity as tsd
from tests.plots.drawn import line
from tests.support import garch


@pytest.fixture(scope="module")
def fit():
    return tsd.FilteredDensity().fit(garch(800)[0])


def test_the_volatility_is_the_fits(fit, ax):
    assert_allclose(tsd.plots.plot_volatility(fit, ax).lines[0].get_ydata(), fit.volatility())


def test_the_news_impact_stands_beside_its_mirror_image(fit, ax):
    tsd.plots.plot_news_impact(fit, ax, [3, -1, 0])
    assert_allclose(line(ax, "After the surprise"), [[-1, 0, 3], fit.news_impact([-1, 0, 3])])
    assert_allclose(line(ax, "Mirror image")[1], fit.news_impact([1, 0, -3]))


def test_a_fit_without_a_filter_is_refused():
    with pytest.raises(tsd.InputError, match="AutoDensity"):
        tsd.plots.plot_volatility(tsd.TransitionDensity().fit(garch(50)[0]))
