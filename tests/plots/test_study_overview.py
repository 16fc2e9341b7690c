from matplotlib.figure import Figure

import tsdensity as tsd


def test_any_model_gets_all_four_plots():
    study = tsd.monte_carlo(tsd.processes.AR(0.5), tsd.GaussianAR(1), 100, [(0, 0)], 5)
    axes = tsd.plots.plot_study(study, Figure()).axes
    assert [ax.get_ylabel() for ax in axes] == [
        "Absolute bias",
        "Variance",
        "Simulated quantile",
        "Share that held the truth",
    ]


def test_the_limit_law_is_drawn_from_the_study_that_tests_it():
    check = tsd.theory.check_theory(n=[100], points=[(0, 0)], replications=10)
    ax = tsd.plots.plot_study(check, Figure()).axes[5]
    assert ax.get_title().endswith("Roussas case, undersmoothed")
    assert list(ax.lines[0].get_ydata()) == sorted(check.studies["roussas undersmoothed"].standardised().iloc[:, 0])
