import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tsdensity as tsd
from tests.support import autoregression
from tsdensity import processes


def pvalues(process, count, lags=1):
    return np.array([tsd.markov_test(process.simulate(600, s), lags, draws=199, rng=s).pvalue for s in range(count)])


@pytest.mark.parametrize(
    "process", [processes.AR(0.9), processes.ARCH(), processes.ThresholdAR(), processes.CoxIngersollRoss()], ids=repr
)
def test_pvalues_are_uniform_on_a_markov_chain(process):
    assert stats.kstest(pvalues(process, 60), "uniform").pvalue > 0.005


@pytest.mark.parametrize("process", [processes.AR([0.4, 0.3]), processes.ARMA((), 0.7)], ids=repr)
def test_further_dependence_is_found(process):
    assert np.mean(pvalues(process, 15) <= 0.05) >= 0.8


def test_it_says_what_the_past_tells_of():
    parts = tsd.markov_test(processes.GARCH(0.02, 0.1, 0.88).simulate(3000, rng=0)).parts
    assert parts["pvalue"]["spread"] < 0.01 < parts["pvalue"]["location"]


def test_a_monotone_transformation_changes_nothing_and_gaps_are_skipped():
    x = autoregression(500)
    assert tsd.markov_test(np.exp(5 * x)).pvalue == tsd.markov_test(x).pvalue
    dated = pd.Series(x, pd.date_range("2020-01-01", periods=500))
    assert tsd.markov_test(dated.drop(dated.index[100])).nobs == tsd.markov_test(x).nobs - 7


def test_a_chain_of_two_values_can_be_tested():
    switches = np.random.default_rng(0).random(2000) < 0.2
    chain = np.cumsum(switches) % 2
    assert tsd.markov_test(chain).pvalue > 0.05 > tsd.markov_test(chain.reshape(2, -1).T.ravel()).pvalue


def test_the_order_is_the_first_that_is_accepted():
    x = autoregression(2000, [0.3, 0, 0.4])
    found = tsd.markov_order(x)
    assert found.order == 3
    assert found.table["pvalue"].tolist() == [tsd.markov_test(x, lags).pvalue for lags in (1, 2, 3)]
    assert tsd.markov_order(x, max_lags=2).order is None


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [(np.ones(99), {}, "constant"), (autoregression(20), {}, "too few"), (autoregression(99), {"lags": 0}, "lags")],
)
def test_what_cannot_be_tested_is_refused(x, options, message):
    with pytest.raises(tsd.InputError, match=message):
        tsd.markov_test(x, **options)
