import numpy as np
from numpy.testing import assert_allclose
from scipy import stats

from tsdensity.models.pool.empirical import Empirical

LEVELS = [0.1, 0.5, 0.9]
NOISE = np.random.default_rng(0).standard_normal(600)


def test_past_values_are_those_at_the_same_point_of_the_cycle():
    pattern = np.resize([0, 10, 30], 600)
    found = Empirical(kind="values", period=3).fit(pattern + NOISE).forecast(3).quantile(LEVELS)
    # The weights leave about 60 values, whose outer deciles have a standard error of 0.22.
    assert_allclose(found, pattern[:3, None] + stats.norm.ppf(LEVELS), atol=0.7)


def test_past_changes_are_those_over_the_same_distance():
    x = np.cumsum(2 + 0.1 * NOISE)
    assert_allclose(Empirical(kind="changes").fit(x).forecast(5).median(), x[-1] + 2 * np.arange(1, 6), atol=0.15)
