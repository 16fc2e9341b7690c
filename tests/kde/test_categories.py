from functools import partial

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.nonparametric.kernel_density import KDEMultivariateConditional

import tsdensity as tsd

pytestmark = pytest.mark.filterwarnings("ignore:After 0.17:FutureWarning")

RNG = np.random.default_rng(0)
SIZE, GROUP, GRADE = RNG.standard_normal(300), RNG.integers(3, size=300), RNG.choice([1, 2, 4, 5], 300)
Y = SIZE + np.array([0, 3, -1])[GROUP] + RNG.standard_normal(300)
FRAME = pd.DataFrame({"size": SIZE, "group": pd.Categorical(GROUP), "grade": pd.Categorical(GRADE, ordered=True)})
WORDS = np.array(["north", "east", "west"])


def test_estimates_and_the_criterion_are_those_of_statsmodels():
    widths, z = [0.5, 0.4, 0.2, 0.3], np.column_stack([SIZE, GROUP, GRADE])
    theirs = KDEMultivariateConditional(Y, z, "c", "cuo", bw=widths)
    ours = tsd.TransitionDensity(bandwidth=tsd.Bandwidth(0.5, widths[1:])).fit_pairs(Y, FRAME)
    assert_allclose(ours.pdf(Y[:20] + 0.3, FRAME[:20]), theirs.pdf(Y[:20] + 0.3, z[:20]), rtol=1e-9)
    assert_allclose(ours.cdf(Y[:20], z[:20]), theirs.cdf(Y[:20], z[:20]), rtol=1e-9)
    found = ours.criterion([ours.bandwidth], tsd.CrossValidation("ml", trim=0))
    assert_allclose(found, theirs.loo_likelihood(np.array(widths), np.log), rtol=1e-9)


@pytest.mark.parametrize("method", ["nw", "ll"])
def test_cross_validation_keeps_real_levels_apart_and_merges_idle_ones(method):
    frame = FRAME.assign(grade=FRAME["grade"].cat.as_unordered())
    fit = tsd.TransitionDensity(method=method).fit_pairs(Y, frame)
    a, (size, group, grade) = fit.bandwidth.a, fit.bandwidth.b
    assert group < 0.05
    assert grade > 0.4
    nearby = [tsd.Bandwidth(a, [size, group * i, grade * j]) for i, j in [(1, 1), (3, 1), (1, 0.7)]]
    assert fit.criterion(nearby).argmin() == 0


@pytest.mark.parametrize("bandwidth", ["auto", "plugin"])
def test_how_levels_are_named_changes_nothing(bandwidth):
    model = tsd.TransitionDensity(bandwidth=bandwidth)
    numbered = model.fit_pairs(Y, FRAME[["size", "group"]])
    named = model.fit_pairs(Y, pd.DataFrame({"size": SIZE, "group": WORDS[GROUP]}))
    assert named.pdf(3, [0, "east"]) == pytest.approx(numbered.pdf(3, [0, 1]), rel=1e-3)
    assert named.given([[0, "east"]]).index.tolist() == [(0, "east")]
    with pytest.raises(tsd.InputError, match="no level 'south'"):
        named.pdf(0, [0, "south"])
    for plot in (named.plot, named.plot_band, partial(named.plot_mean, variable="group")):
        plot(Figure().subplots()).figure.draw_without_rendering()


def test_inference_at_a_level_is_that_of_its_rows():
    fit = tsd.TransitionDensity().fit_pairs(Y, pd.Series(WORDS[GROUP], name="side"))
    table = fit.conditional_mean()
    assert_allclose(table["mean"], pd.Series(Y).groupby(WORDS[GROUP]).mean())
    assert table["std_error"]["east"] == pytest.approx(stats.sem(Y[GROUP == 1]))
    assert fit.cdf_inference(3, "east").eval("cdf - bias").item() == pytest.approx(np.mean(Y[GROUP == 1] <= 3))


def test_a_series_takes_a_categorical_column():
    regime, x = pd.Series(WORDS[GROUP], name="regime"), pd.Series(np.roll(Y - SIZE, 1))
    fit = tsd.TransitionDensity().fit(x[:-1], exog=regime[:-1])
    assert fit.append([0.0], exog=["east"]).forecast().mean().item() == pytest.approx(3, abs=0.4)
    assert fit.forecast(2, exog={"regime": "west"}).mean().iloc[1] == pytest.approx(-1, abs=0.4)
    assert "3 unordered levels" in str(fit.summary())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bandwidth": tsd.Bandwidth(1.5)}, "between 0 and 1"),
        ({"bandwidth": "pilot"}, "derivatives"),
        ({"kernel": "gaussian4", "bandwidth": "plugin"}, "continuous states"),
    ],
)
def test_what_a_category_cannot_have_is_refused(settings, message):
    with pytest.raises(tsd.InputError, match=message):
        tsd.TransitionDensity(**settings).fit_pairs(Y, FRAME)
