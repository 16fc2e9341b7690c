import numpy as np
from numpy.testing import assert_allclose
from scipy import stats

from tsdensity.distributions.mixture import normal
from tsdensity.models.pool.weights import by_crps, by_likelihood

COUNT, MEANS, SHARES = 4000, np.array([-1.0, 1.0, 3.0]), [0.7, 0.3, 0]
RNG = np.random.default_rng(0)
OBSERVED = RNG.choice(MEANS, COUNT, p=SHARES) + RNG.standard_normal(COUNT)


def test_both_criteria_recover_the_shares_of_a_mixture():
    # The shares' standard error is about 0.01.
    assert_allclose(by_likelihood(stats.norm.logpdf(OBSERVED, MEANS[:, None]), np.ones(COUNT)), SHARES, atol=0.03)
    parts = [normal(np.full(COUNT, mean), np.ones(COUNT)) for mean in MEANS]
    assert_allclose(by_crps(parts, OBSERVED[:, None], parts[0], np.ones(COUNT)), SHARES, atol=0.03)
