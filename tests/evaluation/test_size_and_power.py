"""A short run of the simulation in tests/benchmarks/size_and_power.py."""

import pytest
from scipy import stats

from tests.benchmarks.size_and_power import rejection_rates


@pytest.mark.parametrize(("case", "replications"), [("Correct", 150), ("Correct, ten-step sums", 20)])
def test_correct_forecasts_are_seldom_rejected(case, replications):
    rates = rejection_rates(case, replications, levels=[0.05])
    assert rates.max() <= stats.binom.isf(0.001, replications, 0.05) / replications
    assert rates.mean() > 0.015


@pytest.mark.parametrize(
    ("case", "tests"),
    [
        ("Narrow", "berkowitz|kupiec|conditional_coverage|dynamic_quantile|diebold_mariano"),
        ("Fat tails", "_tail|uniformity|expected_shortfall"),
        ("Autocorrelated", "berkowitz$|ljung_box$|independence"),
        ("Clustered", "ljung_box_squares"),
    ],
)
def test_wrong_forecasts_are_mostly_rejected(case, tests):
    assert rejection_rates(case, 25, levels=[0.05]).filter(regex=tests).min() > 0.5
