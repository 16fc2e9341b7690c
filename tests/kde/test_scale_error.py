import numpy as np
import pytest

import tsdensity as tsd
from tsdensity.kde.inference.scale_error import scale_error
from tsdensity.kde.transitions import Transitions

VOLATILE = tsd.processes.StochasticVolatility(0.95, 0.4)


def errors(process, n):
    series = (process.simulate(n + 1, seed) for seed in range(30))
    return np.array([scale_error(Transitions.complete(x[1:], x[:-1, None])) for x in series])


def test_it_is_the_standard_error_of_the_mean_log_volatility():
    # The log volatility is h/2, and the mean of the AR(1) h has the s.d. 0.4/(1 − 0.95)/√n.
    assert errors(VOLATILE, 5000).mean() == pytest.approx(4 / np.sqrt(5000), rel=0.15)


def test_a_persistent_mean_is_no_persistent_volatility():
    assert not errors(tsd.processes.AR(0.95), 1000).any()


@pytest.mark.filterwarnings("ignore::tsdensity.TsdensityWarning")
def test_intervals_cover_the_peak_under_persistent_volatility():
    study = tsd.monte_carlo(VOLATILE, n=1000, points=[(0, 0)], replications=600, integrated=False, progress=False)
    assert study.table["inference_coverage"].item() > 0.91 - 2 * np.sqrt(0.91 * 0.09 / 600)
