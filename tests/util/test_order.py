import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tsdensity._util.order import median, quantile


@given(st.lists(st.floats(-1e6, 1e6), min_size=1), st.floats(0, 1))
def test_quantiles_are_numpys(values, level):
    assert quantile(np.array(values), level) == pytest.approx(np.quantile(values, level), abs=1e-8)
    assert median(np.array(values)) == pytest.approx(np.median(values), abs=1e-8)
