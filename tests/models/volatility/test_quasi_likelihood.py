import numpy as np
import pytest
from scipy import optimize, stats

from tsdensity.models.volatility.quasi_likelihood import maximise


@pytest.mark.parametrize("power", [1, 2])
def test_scoring_reaches_the_maximum_that_a_general_search_finds(power):
    rng = np.random.default_rng(0)
    regressors = np.column_stack([np.ones(4000), rng.exponential(size=(4000, 3))])
    errors = (regressors @ [0.3, 0.7, 0.2, 0]) ** (1 / power) * 0.8 * rng.standard_t(5, 4000)
    prior, precision = np.full(4, 0.25), 2 * np.eye(4)

    def search(freedom):
        unit = stats.t(freedom).expect(lambda u: abs(u) ** power) ** (-1 / power)

        def loss(weights):
            scales = unit * (regressors @ weights) ** (1 / power)
            return np.sum((weights - prior) ** 2) - stats.t.logpdf(errors, freedom, scale=scales).sum()

        return optimize.minimize(loss, prior, bounds=[(0.003, None), *[(0, None)] * 3])

    weights, log_posterior = maximise(regressors, errors**2, power, prior, precision)
    # The degrees of freedom come from a coarse grid, and may be the truth's neighbour.
    best = min(map(search, (5, 6.5)), key=lambda found: np.abs(found.x - weights).max())
    assert weights == pytest.approx(best.x, abs=1e-3)
    # The density's constant 1/√π is left out.
    assert log_posterior == pytest.approx(2000 * np.log(np.pi) - best.fun, abs=1e-3)
