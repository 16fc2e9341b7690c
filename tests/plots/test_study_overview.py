from matplotlib.figure import Figure

import tsdensity as tsd


def test_a_plot_with_nothing_to_show_is_left_out():
    study = tsd.monte_carlo(tsd.processes.AR(0.5), tsd.GaussianAR(1), 100, [(0, 0)], 5)
    axes = tsd.plots.plot_study(study, Figure()).axes
    assert [ax.get_ylabel() for ax in axes] == ["Absolute bias", "Variance", "Simulated quantile"]


def test_the_limit_law_is_drawn_from_the_study_that_tests_it():
    check = tsd.theory.check_theory(n=[100], points=[(0, 0)], replications=10)
    ax = tsd.plots.plot_study(check, Figure()).axes[5]
    assert ax.get_title().endswith("Roussas case, undersmoothed")
    assert list(ax.lines[0].get_ydata()) == sorted(check.studies["roussas undersmoothed"].standardised().iloc[:, 0])
