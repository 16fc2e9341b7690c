import numpy as np
import pandas as pd
import pytest
from arch.bootstrap import MCS
from numpy.testing import assert_allclose

import tsdensity as tsd
from tests.evaluation.cases import Fixed, noise
from tests.support import autoregression


@pytest.mark.parametrize("seed", [0, 1])
def test_the_pvalues_are_archs(seed):
    losses = pd.DataFrame({k: autoregression(400, 0.3, 10 * seed + k) + 0.06 * k for k in range(6)})
    peer = MCS(losses, 0.1, reps=5000, seed=0)
    peer.compute()
    # Two bootstraps of 5,000 differ with a standard error of at most 0.01.
    assert_allclose(tsd.model_confidence_set(losses), peer.pvalues["Pvalue"].sort_index(), atol=0.035)


def test_ties_constant_gaps_and_infinite_losses():
    x = noise(200) ** 2
    losses = {"a": x, "same": x, "worse": x + 0.001, "ruled out": np.append(x[1:], np.inf)}
    assert tsd.model_confidence_set(losses).tolist() == [1, 1, 0, 0]
    assert tsd.model_confidence_set(losses, horizon=50).isna().all()
    with pytest.raises(tsd.InputError, match="missing values"):
        tsd.model_confidence_set({"a": [1, np.nan]})


def test_compare_marks_the_set():
    models = {"right": Fixed(), "near": Fixed(std=1.02), "biased": Fixed(1)}
    table = tsd.compare({name: tsd.backtest(model, noise(200), 2) for name, model in models.items()})
    assert table["in_mcs"].to_dict() == {"right": True, "near": True, "biased": False}
