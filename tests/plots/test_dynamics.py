"""Contours, changes and impulse responses."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import tsdensity as tsd

FIT = tsd.TransitionDensity().fit(tsd.processes.AR(0.5).simulate(5000, rng=0))
WALK = tsd.TransitionDensity().fit(np.random.default_rng(0).standard_normal(3000).cumsum())


def line(ax, name):
    return next(each for each in ax.lines if each.get_label() == name).get_xydata().T


def test_contours_have_the_median_and_the_diagonal():
    ax = FIT.plot_contours(z=np.linspace(-1, 1, 9))
    z, median = line(ax, "Median")
    assert_allclose(median, 0.5 * z, atol=0.1)
    assert_allclose(*line(ax, "No change"))


def test_a_persistent_series_shows_its_changes():
    assert not line(WALK.plot_contours(), "No change")[1].any()
    assert np.ptp(WALK.plot().get_xlim()) < 15 < np.ptp(WALK.plot(change=False).get_xlim())
    assert "less the state" in FIT.plot_regions(change=True).get_ylabel()


def test_joint_contours_enclose_their_mass():
    frame = pd.DataFrame(tsd.processes.VAR().simulate(5000, rng=0), columns=["$a$", "b"])
    joint = tsd.TransitionDensity().fit(frame).given([0, 0])
    ax = joint.plot_contours(coverage=0.8)
    assert ax.collections[0].get_paths()[0].contains_points(joint.draws_at().T).mean() == pytest.approx(0.8, abs=0.02)
    assert (ax.get_xlabel(), ax.xaxis.label.get_parse_math()) == ("$a$", False)


def test_an_impulse_response_shows_its_table():
    response = FIT.impulse_response(1, 4, start=0)
    assert_allclose(line(response.plot(), "5% quantile")[1], response.to_frame()["q0.05"])


def test_a_study_of_two_models_has_a_colour_for_each_and_no_bar_above_one():
    models = {"plugin": tsd.TransitionDensity(bandwidth="plugin"), "linear": tsd.GaussianAR(1)}
    ax = tsd.monte_carlo(tsd.processes.AR(0.5), models, replications=30, intervals=0).plot_coverage()
    assert len({bars.lines[0].get_color() for bars in ax.containers}) == 2
    assert max(bars.lines[2][0].get_segments()[0][:, 1].max() for bars in ax.containers) <= 1
    assert len(ax.get_legend().get_texts()) == 2 + 5 + 1
