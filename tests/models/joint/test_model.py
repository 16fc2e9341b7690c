import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import stats

import tsdensity as tsd
from tests.copulas import market
from tests.own_models import InPlace
from tsdensity.io.saved import tree

RETURNS = tsd.AutoDensity(mean="zero", seasons=None)
MODEL = tsd.JointDensity(RETURNS)
FRAME = market(700, 3, correlation=0.7).returns
WEIGHTS = {"a": 0.5, "b": -0.2, "c": 0.7}


@pytest.fixture(scope="module")
def fit():
    return MODEL.fit(FRAME)


def test_quantiles_follow_a_changing_correlation():
    process = market(2100, 2)
    fit, origins = MODEL.fit(process.returns[:1500]), np.arange(1499, 2099, 10)
    draws = np.array(list(fit.next_draws(fit.append(process.returns[1500:]).history, origins)))
    for weights in np.array([[0.5, 0.5], [1, -1]]):
        ratios = np.quantile(weights @ draws, 0.01, axis=1) / process.quantile(weights, 0.01)[origins + 1]
        assert abs(ratios.mean() - 1) < 0.1
    found = [np.corrcoef(each)[0, 1] for each in draws]
    # The best constant would err by 0.19 on average.
    assert np.abs(found - process.correlations[origins + 1]).mean() < 0.15


def both_beyond(draws, sign):
    return np.mean((sign * draws < np.quantile(sign * draws, 0.05, axis=1, keepdims=True)).all(axis=0)) / 0.05


def test_joint_tails_and_their_asymmetry_are_learnt():
    rng = np.random.default_rng(0)
    # Clayton's copula with θ = 2, by Marshall and Olkin's method.
    uniforms = (1 + rng.exponential(size=(2500, 2)) / rng.gamma(0.5, size=(2500, 1))) ** -0.5
    draws = MODEL.fit(stats.norm.ppf(uniforms)).forecast().draws[0]
    lower, upper = ((2 * u**-2 - 1) ** -0.5 for u in (0.05, 0.95))
    # A Gaussian copula would give 0.37 for both. The standard error is about 0.04.
    assert both_beyond(draws, 1) == pytest.approx(lower / 0.05, abs=0.13)
    assert both_beyond(draws, -1) == pytest.approx((upper - 0.9) / 0.05, abs=0.1)


def test_correlation_that_rises_after_falls_is_seen_in_the_state():
    rng, values, move = np.random.default_rng(0), np.empty((2500, 4)), 0.0
    for row in values:
        rho = 0.7 if move < 0 else 0.2
        row[:] = np.sqrt(rho) * rng.standard_normal() + np.sqrt(1 - rho) * rng.standard_normal(4)
        move = 0.93 * move + row.mean()
    fit = MODEL.fit(values)
    fallen, risen = (fit.append(np.full((10, 4), step)).correlation().iloc[0, 1] for step in (-0.8, 0.8))
    assert fallen > risen + 0.2
    paths = fit.simulate(15, 100_000, rng=0).to_numpy().reshape(15, 4, -1)
    is_down = paths[:-1].sum(axis=(0, 1)) < 0
    fallen, risen = (np.corrcoef(paths[-1][:, chosen])[0, 1] for chosen in (is_down, ~is_down))
    assert fallen > risen + 0.03  # four standard errors, if paths did not differ


def test_without_ties_margins_are_the_single_series_forecasts():
    fit = tsd.JointDensity(RETURNS, ties=False).fit(FRAME)
    joint, alone = fit.forecast(5, cumulative=True), RETURNS.fit(FRAME["b"]).forecast(5, cumulative=True)
    assert_frame_equal(joint["b"].to_frame(), alone.to_frame())
    assert_frame_equal(joint.to_frame().loc["b"], alone.to_frame())
    levels = [0.025, 0.25, 0.75, 0.975]
    errors = (joint.portfolio({"b": 1}).quantile(levels) - alone.quantile(levels)).div(alone.std(), axis=0)
    assert errors.abs().max(axis=None) < 0.15  # four standard errors of the outer ones


def test_the_default_margin_is_the_default_forecaster():
    joint = tsd.JointDensity({"b": tsd.RiskMetrics()}).fit(FRAME.iloc[:200, :2]).forecast(3)
    assert_frame_equal(joint["a"].to_frame(), tsd.forecast(FRAME["a"][:200], 3).to_frame())
    assert joint.correlation().loc["a", "b"] > 0.5


@pytest.mark.parametrize(
    "margin", [tsd.GaussianAR(1), tsd.Pool([tsd.GaussianAR(1), tsd.FilteredDensity()], weights=[0.7, 0.3])]
)
def test_any_model_is_a_margin_at_every_step(margin):
    joint = tsd.JointDensity(margin).fit(FRAME[["a", "b"]]).forecast(3)
    assert_allclose([joint.correlation(step).loc["a", "b"] for step in (1, 2, 3)], 0.7, atol=0.1)


def test_sums_keep_the_tails_of_a_margin_whose_paths_cannot_be_driven():
    joint = tsd.JointDensity(tsd.RiskMetrics(decay=0.7)).fit(FRAME[["a", "b"]]).forecast(10, cumulative=True)
    assert_allclose(joint.portfolio({"a": 1}).quantile([0.01, 0.2]), joint["a"].quantile([0.01, 0.2]), rtol=0.03)


def test_a_users_model_is_a_margin():
    steps = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 400)
    fit = tsd.JointDensity(InPlaceFactory()).fit(steps.cumsum(axis=0))
    longer = fit.append([steps.sum(axis=0) + 1])
    assert fit.forecast().correlation().iloc[0, 1] == pytest.approx(0.6, abs=0.12)
    assert_allclose(fit.forecast(2, cumulative=True)[0].mean(), steps[:, 0].sum() * np.array([1, 2]), atol=0.01)
    assert_allclose(longer.forecast().portfolio().mean() - fit.forecast().portfolio().mean().item(), 2, atol=1e-6)


class InPlaceFactory:
    def fit(self, x):
        return InPlace(returns_self=False).fit(x)


def test_the_order_of_the_columns_changes_nothing(fit):
    turned = MODEL.fit(FRAME[["c", "a", "b"]])
    assert_array_equal(turned.forecast(3).draws, fit.forecast(3).draws[:, [2, 0, 1]])
    assert_frame_equal(turned.correlation().loc[list("abc"), list("abc")], fit.correlation())


def test_paths_belong_together_and_follow_their_seed(fit):
    paths = fit.simulate(4, 2000, rng=1)
    assert paths["a"].shape == (4, 2000)
    assert paths.index.equals(fit["a"].forecast(4).index)
    assert paths["a"].sum().corr(paths["c"].sum()) == pytest.approx(0.7, abs=0.1)
    assert_frame_equal(fit.simulate(2, 3, rng=1), fit.simulate(2, 3, rng=1))


def ragged():
    frame = FRAME.copy()
    frame.iloc[:450, 0] = frame.iloc[7::20, 1] = frame.iloc[-1, 2] = np.nan
    return frame


def test_late_starts_and_holidays_keep_every_value_and_the_correlation():
    frame = ragged()
    joint = MODEL.fit(frame).forecast(2)
    assert_allclose(joint.correlation().to_numpy()[np.triu_indices(3, 1)], 0.7, atol=0.12)
    for name in frame:
        assert_allclose(joint[name].std(), RETURNS.fit(frame[name]).forecast(2).std(), rtol=0.1)
        assert joint[name].index[0] == frame.index[-1] + pd.offsets.BDay()


def test_a_series_that_is_published_later_is_forecast_across_the_delay():
    steps = np.random.default_rng(0).normal(size=(300, 2))
    frame = pd.DataFrame(steps.cumsum(axis=0), pd.date_range("2000", periods=300, freq="MS"), ["early", "late"])
    frame.iloc[-3:, 1] = np.nan
    model = tsd.RandomWalkDensity(seasons=None)
    joint, alone = tsd.JointDensity(model).fit(frame).forecast(2), model.fit(frame["late"]).forecast(5).iloc[3:]
    assert joint.index.equals(alone.index)
    assert_allclose(joint["late"].std(), alone.std(), rtol=0.05)
    frame.iloc[-30:, 1] = np.nan
    with pytest.warns(tsd.CalendarWarning, match="'late' ends on 2022-06-01, 30 steps before"):
        tsd.JointDensity(model).fit(frame).forecast()


def test_appending_at_once_or_row_by_row_is_the_same():
    frame = ragged()
    first = MODEL.fit(frame[:-15])
    whole, stepped = first.append(frame[-15:][["c", "b", "a"]]), first.append(frame[-15:-13])
    for row in range(-13, 0):
        stepped = stepped.append(frame.iloc[row])
    assert_allclose(stepped.forecast(2).draws, whole.forecast(2).draws, atol=1e-6)
    assert whole.forecast().index[0] == frame.index[-1] + pd.offsets.BDay()
    assert len(first.history) == len(frame) - 15


def test_appended_rows_move_the_correlation():
    fit = MODEL.fit(market(1200).returns)
    sizes = np.resize([1, -1], 40)
    apart, together = (fit.append(np.outer(sizes, [1, sign])).correlation().iloc[0, 1] for sign in (-1, 1))
    assert apart + 0.2 < fit.correlation().iloc[0, 1] < together - 0.2
    assert_array_equal(fit.append({"b": 1, "a": 2}).forecast().draws, fit.append([2, 1]).forecast().draws)


@pytest.mark.parametrize(
    "model",
    [
        tsd.JointDensity({"a": tsd.RiskMetrics(), "b": RETURNS}),
        tsd.Portfolio(WEIGHTS, MODEL, money=True),
    ],
)
def test_a_saved_fit_forecasts_and_appends_the_same(model, tmp_path, monkeypatch):
    def ahead(fit):
        forecast = fit.append(frame[-2:]).forecast(2)
        return (forecast if isinstance(forecast, tsd.Predictive) else forecast.portfolio(WEIGHTS)).to_frame()

    frame = ragged()[400:]
    fit = model.fit(frame[:-5]).append(frame[-5:-2])
    fit.save(tmp_path / "joint.tsd")
    assert_frame_equal(ahead(tsd.load(tmp_path / "joint.tsd")), expected := ahead(fit), check_freq=False)
    monkeypatch.setattr(tree, "METHOD", -1)
    with pytest.warns(tsd.RefitWarning):
        assert_frame_equal(ahead(tsd.load(tmp_path / "joint.tsd")), expected, check_freq=False)


def test_a_series_that_is_there_twice_hedges_itself():
    joint = MODEL.fit(FRAME.assign(copy=FRAME["a"])).forecast(3, cumulative=True)
    assert (joint.portfolio({"a": 1, "copy": -1}).std() < 1e-3).all()
    assert_allclose(joint.portfolio({"a": 1, "copy": 1}).std(), 2 * joint["a"].std(), rtol=0.05)


def test_a_constant_column_adds_its_value():
    with pytest.warns(tsd.ConstantSeriesWarning, match="'cash'"):
        joint = MODEL.fit(FRAME.assign(cash=0.01)).append(FRAME[:2].assign(cash=0.01).to_numpy()).forecast(2, True)
    risky = joint.portfolio(WEIGHTS).quantile(0.01)
    assert_allclose(joint.portfolio(WEIGHTS | {"cash": 10}).quantile(0.01) - risky, [0.1, 0.2], atol=1e-6)
    assert joint.correlation()["cash"].isna().all()
    assert joint.correlation().loc["a", "b"] == pytest.approx(0.7, abs=0.1)


def test_one_column_is_its_own_portfolio():
    joint = MODEL.fit(FRAME[["a"]]).forecast()
    assert_allclose(joint.portfolio().quantile([0.01, 0.5]), joint["a"].quantile([0.01, 0.5]), atol=0.05)


def test_counts_stay_counts():
    rng = np.random.default_rng(0)
    counts = rng.poisson(4, (1500, 1)) + rng.poisson(2, (1500, 2))
    joint = tsd.JointDensity(tsd.FilteredDensity()).fit(counts).forecast(2)
    assert (joint.draws % 1 == 0).all()
    assert_allclose([joint.correlation(step).iloc[0, 1] for step in (1, 2)], 4 / 6, atol=0.1)


def apart():
    frame = FRAME.copy()
    frame.iloc[300:, 0] = frame.iloc[:300, 1] = np.nan
    return frame


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (apart(), r"'a' \(2010-01-04 to 2011-02-25\) and 'b' \(2011-02-28 to .*\) have no dates in common"),
        (FRAME.set_axis(list("aba"), axis=1), "Several columns are called 'a'"),
        (FRAME.assign(b=np.nan), "'b' has 0 values"),
        (FRAME.assign(b="x"), "'b' is not numeric"),
        (FRAME.assign(b=np.inf), "'b' has an infinite value"),
        (FRAME.assign(b=FRAME["b"][::5]), "'b' has a value only every 5 rows"),
        (pd.concat([FRAME, FRAME[-1:] + 1]), "'a': Dates are repeated"),
        (FRAME[:0], "empty"),
    ],
)
def test_a_table_that_cannot_be_used_is_refused_with_the_cause(frame, message):
    with pytest.raises(tsd.InputError, match=message):
        MODEL.fit(frame)


def test_other_mistakes_are_named(fit):
    mistakes = {
        "no column 'z', which is named in margins": lambda: tsd.JointDensity({"z": RETURNS}).fit(FRAME),
        "margins must be a model": lambda: tsd.JointDensity(tsd.AutoDensity),
        "'b': The series is constant": lambda: tsd.JointDensity(tsd.RiskMetrics()).fit(FRAME.assign(b=1)),
        "lack the column 'c'": lambda: fit.append({"a": 1, "b": 2}),
        "with another value of 'b'": lambda: fit.append(FRAME[-1:].assign(b=9)),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(tsd.InputError, match=message):
            mistake()


def test_innovations_read_from_quantile_tables_are_the_normal_scores_of_the_pits():
    frame = pd.DataFrame(np.random.default_rng(0).standard_t(5, (400, 2)))
    margin = MODEL.fit(frame).margins[0]
    levels = margin.fit.forecast_from(np.arange(99, 399)).cdf(frame[[0]].to_numpy()[100:])[:, 0]
    assert_allclose(margin.innovations(margin.history, 100, 0), stats.norm.ppf(levels), atol=0.03)


def test_rows_that_the_fit_already_has_may_come_again():
    early = tsd.JointDensity(tsd.RiskMetrics()).fit(FRAME[:-3])
    assert_allclose(early.append(FRAME[-6:]).history.values, FRAME)
    assert_allclose(early.append(FRAME[-6:-3]).history.values, FRAME[:-3])
