"""Several steps, shocks and the long run, against the closed forms of Gaussian autoregressions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import signal, stats

import tsdensity as tsd

RHO = 0.8
X = tsd.processes.AR(RHO, (1 - RHO**2) ** 0.5).simulate(20_000, rng=0)
FIT = tsd.TransitionDensity().fit(X)
Z = np.array([-1.0, 0.0, 1.0])


@pytest.mark.parametrize("horizon", [1, 2, 5, 30])
def test_later_steps_have_the_closed_form(horizon):
    laws = FIT.given(Z, horizon)
    assert_allclose(laws.mean(), RHO**horizon * Z, atol=0.05)
    assert_allclose(laws.std(), (1 - RHO ** (2 * horizon)) ** 0.5, atol=0.05)


def test_later_steps_improve_with_the_sample():
    def error(n, seed):
        fit = tsd.TransitionDensity(bandwidth="plugin").fit(tsd.processes.AR(RHO).simulate(n, rng=seed))
        return np.mean((fit.given(Z, 3).mean() - RHO**3 * Z) ** 2)

    small, large = (np.mean([error(n, seed) for seed in range(8)]) for n in (500, 20_000))
    assert large < small / 8


@pytest.mark.parametrize("options", [{}, {"shear": "auto"}, {"bandwidth": tsd.Bandwidth(0.5, 0.1)}, {"lags": 2}])
def test_smoothing_does_not_inflate_the_stationary_variance(options):
    x = X[:1000]
    assert tsd.TransitionDensity(**options).fit(x).stationary().var().item() == pytest.approx(x.var(), rel=0.04)


def test_the_stationary_law_is_a_fixed_point_and_the_limit():
    law, y = FIT.stationary(), np.linspace(-3, 3, 13)
    assert_allclose(FIT.evolve(law, 3).cdf(y).iloc[[-1]], law.cdf(y), atol=1e-3)
    assert_allclose(FIT.given(2, 100).cdf(y), law.cdf(y), atol=1e-3)
    assert_allclose(law.cdf(y).iloc[0], stats.norm.cdf(y), atol=0.02)


def test_a_double_well_has_two_modes():
    well = tsd.processes.Recursion(lambda z, rng: z + 0.2 * (z - z**3) + 0.3 * rng.standard_normal(len(z)))
    modes = tsd.TransitionDensity().fit(well.simulate(5000, rng=0)).stationary().modes(0.1)
    assert_allclose(modes["mode"], [-1, 1], atol=0.15)


def test_a_random_walk_has_no_stationary_law():
    walk = np.random.default_rng(0).standard_normal(3000).cumsum()
    with pytest.raises(tsd.InputError, match="no stationary law"):
        tsd.TransitionDensity(shear="auto").fit(walk).stationary()
    with pytest.warns(tsd.DependenceWarning, match="range of the data"):
        assert walk.min() < tsd.TransitionDensity(shear=0).fit(walk).stationary().median().item() < walk.max()


@pytest.mark.parametrize("options", [{}, {"method": "ll"}, {"kernel": "epanechnikov"}, {"bounds": (0, None)}])
def test_quadrature_agrees_with_paths(options):
    fit, y = tsd.TransitionDensity(**options).fit(tsd.datasets.load("sunspots")), np.linspace(5, 150, 12)
    paths = fit.simulate(4, 40_000, rng=0, start=120).to_numpy()
    for step in (1, 2, 4):
        shares = (paths[step - 1, :, None] <= y).mean(axis=0)
        assert_allclose(fit.given(120, step).cdf(y).iloc[0], shares, atol=4 * 0.5 / 200)


def test_a_forecast_is_the_law_given_the_present():
    assert_allclose(FIT.forecast(4).iloc[-1].to_frame(), FIT.given(X[-1], 4).to_frame(), atol=1e-9)


@pytest.mark.parametrize(("lags", "start"), [(1, 0), (2, [0, 0]), (1, None)])
def test_an_impulse_dies_away_geometrically(lags, start):
    response = tsd.TransitionDensity(lags).fit(X[:-1]).append([0.0]).impulse_response(1, 6, start=start).to_frame()
    # The first step has the estimator's own bias, which grows with the number of lags.
    assert_allclose(response["mean"], RHO ** np.arange(1, 7), atol=0.05 * lags)
    assert_allclose(response["std"], 0, atol=0.05)


def test_a_shock_to_an_arch_process_moves_the_tails_and_not_the_mean():
    fit = tsd.TransitionDensity().fit(tsd.processes.ARCH(0.5, 0.5).simulate(20_000, rng=0))
    first = fit.impulse_response(1.5, 2, start=0).to_frame().iloc[0]
    widening = (0.5 + 0.5 * 1.5**2) ** 0.5 - 0.5**0.5
    assert_allclose(first[["mean", "q0.05", "q0.95"]], [0, -1.645 * widening, 1.645 * widening], rtol=0.25, atol=0.05)


@pytest.mark.parametrize("start", [stats.norm(1, 0.3), stats.norm(1, 0.3).ppf((np.arange(999) + 0.5) / 999)])
def test_a_distribution_evolves(start):
    laws, decay = FIT.evolve(start, 5), RHO ** np.arange(1, 6)
    assert_allclose(laws.mean(), decay, atol=0.05)
    assert_allclose(laws.var(), 1 - decay**2 * (1 - 0.3**2), atol=0.05)


def test_the_transition_matrix_is_near_the_counts():
    matrix = FIT.transition_matrix([-1, 0, 1])
    classes = np.digitize(X, [-1, 0, 1])
    assert_allclose(matrix, pd.crosstab(classes[:-1], classes[1:], normalize="index"), atol=0.015)
    assert_allclose(matrix.sum(axis=1), 1)
    assert FIT.transition_matrix(3).shape == FIT.transition_matrix([-9, -1, 1, 9]).shape == (3, 3)


def test_lags_that_skip_need_the_values_between():
    fit = tsd.TransitionDensity([1, 3]).fit(X[:2000])
    assert fit.given([1, 0, 0], 2).mean().item() == pytest.approx(RHO**2, abs=0.2)
    with pytest.raises(tsd.InputError, match="all 3 latest"):
        fit.given([1, 0], 2)


def test_a_lone_neighbour_does_not_make_the_forecast():
    fits = [tsd.TransitionDensity().fit(np.append(np.random.default_rng(s).standard_normal(250), 4)) for s in range(60)]
    assert 0.87 < np.mean([np.diff(stats.norm.cdf(fit.forecast().interval(0.9))) for fit in fits]) < 0.96
    assert np.mean([fit.simulate(1, 500, rng=0).std(axis=1) for fit in fits]) > 0.95


def test_forecasts_widen_smoothly_away_from_the_data():
    z = np.linspace(0, 5.5, 221)
    spread = tsd.TransitionDensity(bandwidth="plugin").fit(np.random.default_rng(1).standard_normal(250)).given(z).std()
    assert np.abs(np.diff(spread)).max() < 0.03
    assert spread.min() > 0.85


@pytest.mark.filterwarnings("ignore::tsdensity.SparseStateWarning")
def test_a_state_beyond_the_data_is_reached_along_the_line():
    assert_allclose([FIT.given(6, h).mean().item() for h in (1, 2)], [6 * RHO, 6 * RHO**2], atol=0.2)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: FIT.given(0, 0), "horizon"),
        (lambda: FIT.impulse_response([1, 2]), "one finite number"),
        (lambda: FIT.simulate(2, start=[0, 1]), "one state"),
        (lambda: FIT.evolve(FIT.given(Z)), "one row"),
        (lambda: FIT.transition_matrix([1, 0]), "ascending"),
        (lambda: tsd.TransitionDensity(2).fit(X[:200]).evolve([0]), "lags=1"),
        (lambda: tsd.TransitionDensity().fit(X[:200], X[200:400]).stationary(), "regressors"),
    ],
)
def test_bad_requests_name_their_cause(call, cause):
    with pytest.raises(tsd.InputError, match=cause):
        call()


def test_a_rare_level_keeps_its_effect():
    labels = pd.Series(np.where(np.isin(np.arange(500), [50, 200, 350, 499]), "strike", "none"))
    x = np.random.default_rng(1).standard_normal(500) + 10 * (labels.shift() == "strike")
    assert tsd.TransitionDensity().fit(x, labels).forecast().quantile(0.05).item() > 6


def test_a_root_at_minus_one_is_a_unit_root():
    x = signal.lfilter([1], [1, 0.5, 0, 0, -0.5], np.random.default_rng(0).standard_normal(1000))
    with pytest.raises(tsd.InputError, match="no stationary law"):
        tsd.TransitionDensity([1, 4], bandwidth="plugin", shear="auto").fit(x).stationary()


def test_tied_values_stay_in_their_class():
    y = np.maximum(X, 0)
    counted = pd.crosstab(y[:-1] > 0, y[1:] > 0, normalize="index")
    assert_allclose(tsd.TransitionDensity(bounds=(0, None)).fit(y).transition_matrix([0]), counted, atol=0.005)


def test_a_far_value_does_not_blur_the_rest():
    near, far = (FIT.evolve([0, 1, each]).quantile([0.05, 0.5]) for each in (100, 1e6))
    assert_allclose(far, near, atol=0.01)
    assert FIT.evolve(stats.cauchy()).median().item() == pytest.approx(0, abs=0.05)
