import matplotlib
import pytest
from matplotlib.figure import Figure

matplotlib.use("agg")


@pytest.fixture
def ax():
    """Axes that must still draw when the test has filled them."""
    axes = Figure(layout="constrained").subplots()
    yield axes
    axes.figure.draw_without_rendering()
