import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import tsdensity as tsd
from tsdensity.plots import style

matplotlib.use("agg")


@pytest.fixture(scope="module")
def study():
    return tsd.monte_carlo(tsd.processes.AR(0.5), None, [200, 800], [(0, 0)], 50)


@pytest.mark.parametrize(
    ("name", "lines"),
    [("bias", ["bias_theory"]), ("variance", ["variance_theory", "variance_leading"]), ("coverage", [])],
)
def test_a_plot_shows_the_table_beside_the_theory(study, name, lines):
    ax = Figure().subplots()
    assert getattr(study, f"plot_{name}")(ax) is ax
    for line, column in zip(ax.lines, [name, *lines], strict=False):
        assert_allclose(np.array(line.get_data(), dtype=float), study.table[["n", column]].abs().T)
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "linear" if name == "coverage" else "log")
    ax.figure.draw_without_rendering()


def test_the_qq_plot_shows_the_standardised_errors(study):
    ax = study.plot_qq(n=200)
    assert_allclose(ax.lines[0].get_ydata(), np.sort(study.standardised(200).iloc[:, 0]))
    pyplot.close(ax.figure)


def test_a_model_without_theory_is_plotted():
    study = tsd.monte_carlo(tsd.processes.AR(0.5), tsd.GaussianAR(1), 100, [(0, 0)], 5)
    ax = study.plot_coverage(Figure().subplots())
    ax.figure.draw_without_rendering()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["Nominal", "(0, 0)"]


def test_text_is_never_a_formula():
    ax, text = Figure().subplots(), r"US$ \per A$"
    ax.plot([0, 1], label=text)
    style.label(ax, text, text, text)
    style.legend(ax, text)
    ax.figure.draw_without_rendering()
    assert ax.get_title() == ax.get_legend().get_texts()[0].get_text() == text
