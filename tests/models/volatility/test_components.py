import numpy as np
import pytest
from numpy.testing import assert_allclose

import tsdensity as tsd
from tests.support import garch
from tsdensity.models.volatility.components import ComponentFilter


@pytest.mark.parametrize("power", [1, 2])
def test_one_component_is_the_gjr_or_threshold_recursion(power):
    x, level, expected = garch(100)[0], 0.2 + 0.7 * 0.9, []
    for value in x:
        level = 0.2 * 0.1 + 0.9 * level + 0.1 * (1.0 if value < 0 else 0.4) * abs(value) ** power
        expected.append(level ** (1 / power))
    filter = ComponentFilter(power, np.array([0.9]), np.array([0.2, 1.0, 0.4]), 1.0, 0.9)
    assert_allclose(filter.advance(filter.start(), x[:, None])[:, 0], expected)
    state = filter.start().repeat(2, 0)
    assert_allclose(
        [filter.advance(state, np.array([[value, np.nan]]))[0] for value in x][-1], [expected[-1], 0.83 ** (1 / power)]
    )


def test_the_volatility_and_its_asymmetry_are_recovered():
    x, truth = garch(4000, seed=1)
    fit = tsd.FilteredDensity().fit(x)
    assert np.sqrt(np.nanmean(np.log(fit.volatility() / truth) ** 2)) < 0.07
    assert_allclose(fit.news_impact([-3, 0, 3]), np.sqrt(0.9 + np.array([1.35, 0, 0.45])), rtol=0.12)


def test_independent_values_get_a_steady_volatility():
    volatility = tsd.FilteredDensity().fit(np.random.default_rng(2).normal(0, 3, 2000)).volatility().dropna()
    assert_allclose(volatility.quantile([0.01, 0.99]), 3, rtol=0.12)
