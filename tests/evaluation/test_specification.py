import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tsdensity as tsd
from tests.support import autoregression
from tsdensity import processes

MODEL = tsd.GaussianAR(1)


def test_pvalues_are_uniform_when_the_model_is_true():
    found = [tsd.specification_test(autoregression(150, seed=s), MODEL, draws=19, rng=s).pvalue for s in range(30)]
    assert np.mean(found) == pytest.approx(0.525, abs=3 * stats.uniform.std() / np.sqrt(30))


@pytest.mark.parametrize("process", [processes.ThresholdAR(), processes.ARCH(), processes.AR(0.5, df=3)], ids=repr)
def test_a_wrong_mean_variance_or_shape_is_rejected(process):
    assert tsd.specification_test(process.simulate(1000, rng=0), MODEL, draws=39).pvalue <= 0.05


def test_a_missing_lag_shows_only_in_a_state_that_has_it():
    x = autoregression(800, [0.3, 0.5])
    one, two = (tsd.specification_test(x, MODEL, lags, draws=39).pvalue for lags in (1, 2))
    assert two <= 0.05 < one


def test_the_seed_alone_sets_the_result_and_gaps_are_skipped():
    x = pd.Series(autoregression(200), pd.date_range("2020-01-01", periods=200))
    x = x.drop(x.index[50])
    first, again = (tsd.specification_test(x, MODEL, draws=25, rng=3) for _ in range(2))
    pd.testing.assert_frame_equal(first.parts, again.parts)
    assert first.nobs == 197
    with pytest.raises(tsd.InputError, match="must be a Model"):
        tsd.specification_test(x, "ar")
