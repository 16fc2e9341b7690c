"""Transitions that are pooled over a panel."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import signal, stats

import tsdensity as tsd

RHO, LEAD = 0.97, 15
SLOPE, SCALE = RHO**LEAD, (1 - RHO ** (2 * LEAD)) ** 0.5
GIVEN = tsd.TransitionDensity(bandwidth=tsd.Bandwidth(0.3))


def panel(seed, count=100, length=60):
    shocks = np.random.default_rng(seed).standard_normal((length, count))
    shocks[1:] *= (1 - RHO**2) ** 0.5
    return pd.DataFrame(signal.lfilter([1], [1, -RHO], shocks, axis=0))


def pairs(frame, model=GIVEN, **groups):
    x = frame.to_numpy()
    return model.fit_pairs(x[LEAD:].ravel(), x[:-LEAD].ravel(), **groups)


def test_clustered_intervals_cover():
    z, scores = np.array([0, 1.0]), np.array([0, -1.0])
    y, hits = SLOPE * z + SCALE * scores, []
    for seed in range(150):
        fit = pairs(panel(seed), groups=np.tile(np.arange(100), 60 - LEAD))
        tables = fit.inference(y, z), fit.quantile_inference(stats.norm.cdf(scores), z), fit.conditional_mean(z)
        truths = stats.norm.pdf(scores) / SCALE, y, SLOPE * z
        hits.append(
            [(each["lower"] <= truth) & (truth <= each["upper"]) for each, truth in zip(tables, truths, strict=True)]
        )
    assert_allclose(np.mean(hits, axis=(0, 2)), 0.95, atol=0.035)


def test_leaving_out_whole_series_widens_the_bandwidths():
    frame = panel(0, 40) * 0.2 + np.random.default_rng(1).standard_normal(40)
    model = tsd.TransitionDensity(bandwidth="cv_ml", shear="auto")
    assert model.fit_panel(frame, LEAD).bandwidth.b > 2 * pairs(frame, model).bandwidth.b


def test_the_layout_and_the_order_change_nothing():
    frame = panel(0, 12, 40).set_axis(pd.period_range("1980", periods=40, freq="Y"))
    frame.iloc[:30, 0] = frame.iloc[20, 1] = np.nan
    long = frame.rename_axis(index="year", columns="country").stack().dropna().rename("income").reset_index()
    wide, model = tsd.TransitionDensity().fit_panel(frame, 5), tsd.TransitionDensity()
    other = model.fit_panel(
        long.sample(frac=1, random_state=0), 5, id_column="country", time_column="year", value_column="income"
    )
    assert wide.nobs == other.nobs == 12 * 35 - 30 - 2
    assert_allclose(other.inference(0, 0), wide.inference(0, 0))


def test_a_step_of_the_chain_is_the_lead():
    fit = GIVEN.fit_panel(panel(0, 1000), LEAD)
    assert_allclose([fit.given(1, h).mean().item() for h in (2, 3)], [SLOPE**2, SLOPE**3], atol=0.06)
    assert fit.stationary().std().item() == pytest.approx(1, abs=0.05)
    assert fit.simulate(2, 5000, rng=0, start=1).iloc[-1].mean() == pytest.approx(SLOPE**2, abs=0.08)


def test_the_bootstrap_resamples_series():
    fit = GIVEN.fit_panel(panel(0), LEAD)
    clustered, resampled = (
        fit.cdf_inference(0, 0, interval=kind)["std_error"].item() for kind in ("corrected", "bootstrap")
    )
    assert resampled == pytest.approx(clustered, rel=0.2)
    assert resampled > 1.5 * pairs(panel(0)).cdf_inference(0, 0)["std_error"].item()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: GIVEN.fit_panel(panel(0, 1)), "one series"),
        (lambda: GIVEN.fit_panel(panel(0), 60), "too short"),
        (lambda: pairs(panel(0), groups=[1, 2]), "each of the"),
        (lambda: GIVEN.fit_panel(panel(0)).impulse_response(1), "start="),
        (lambda: tsd.TransitionDensity(2, bandwidth="plugin").fit_panel(panel(0), 3).stationary(), "lead=1"),
    ],
)
def test_bad_requests_name_their_cause(call, cause):
    with pytest.raises(tsd.InputError, match=cause):
        call()
