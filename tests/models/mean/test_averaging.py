"""The compiled search over autoregressions, against one regression at a time."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support import autoregression
from tsdensity.models.mean import MeanSample
from tsdensity.models.mean.averaging import Search
from tsdensity.models.mean.candidates import Candidates


@pytest.fixture(scope="module")
def problem():
    x = autoregression(120, (0.5, 0.3))
    weights = np.append(0, np.random.default_rng(0).uniform(0.5, 2, 119))
    candidates = Candidates(MeanSample(x, weights, weights, (4,), np.empty((120, 0)), 0.0), 5, True)
    return candidates, weights[1:], Search(candidates, weights[1:])


def regression(candidates, weights, columns, in_changes):
    """The coefficients and the weighted mean of the squared residuals."""
    table = candidates.table * np.sqrt(weights / weights.sum())[:, None]
    target = table[:, -1] - in_changes * table[:, candidates.values[0]]
    slopes = np.linalg.lstsq(table[:, columns], target)[0]
    return slopes, np.sum((target - table[:, columns] @ slopes) ** 2)


def test_criteria_are_schwarzs_with_the_correction_for_short_samples(problem):
    candidates, weights, search = problem
    compared = 0
    for model, criteria in search._criteria.items():
        for order in np.flatnonzero(np.isfinite(criteria)):
            columns = list(search._columns(model, order))
            if np.linalg.matrix_rank(candidates.table[:, columns]) == len(columns) > 0:
                variance = regression(candidates, weights, columns, model[0].in_changes)[1]
                penalty = np.log(119) * len(columns) / (118 - len(columns))
                assert criteria[order] == pytest.approx(119 * (np.log(variance) + penalty), abs=1e-4)
                compared += 1
    assert compared > 100


def test_each_draw_is_centred_on_the_least_squares_fit_of_its_own_columns(problem):
    candidates, weights, search = problem
    estimates, errors = search.draws(True)
    for estimate, error in zip(estimates, errors, strict=True):
        columns = np.flatnonzero(error)
        in_changes = estimate[candidates.values[0]] == 1
        slopes = regression(candidates, weights, columns, in_changes)[0]
        # A seasonal lag can repeat a short one, and then only the fitted values are determined.
        assert_allclose(candidates.table[:, columns] @ (estimate[columns] - slopes), 0, atol=1e-6)
    assert_allclose(errors[::2], -errors[1::2])
