import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import tsdensity as tsd
from tests.evaluation.cases import noise


def record(law, y):
    return tsd.Backtest.from_forecasts(tsd.Predictive.from_scipy(law, range(len(y))), y)


def test_statistics_and_pvalues_match_a_plain_simulation():
    law, rng = stats.t(4), np.random.default_rng(1)
    y, quantile = 1.15 * law.rvs(250, rng), law.ppf(0.025)
    shortfall = law.expect(ub=quantile) / 0.025

    def statistics(y):
        total, hits = (y * (y < quantile)).sum(axis=-1) / shortfall, (y < quantile).sum(axis=-1)
        return np.array([1 - total / np.maximum(hits, 1), 1 - total / 6.25])

    table = record(law, y).acerbi_szekely()
    assert_allclose(table["statistic"], statistics(y), rtol=1e-6)
    null = statistics(law.rvs((8000, 250), rng))
    assert_allclose(table["pvalue"], (null <= statistics(y)[:, None]).mean(axis=1), atol=0.025)
    assert_allclose(record(law, -y).acerbi_szekely(0.975).iloc[:, :2], table.iloc[:, :2], atol=1e-3)


@pytest.mark.parametrize(("mean", "y", "note"), [(10, 10 + noise(50), "not a finite loss"), (0, np.zeros(50), "a hit")])
def test_an_undefined_test_says_why(mean, y, note):
    assert note in record(stats.norm(mean), y).acerbi_szekely().loc["z1", "note"]
