"""Reading back what a plot drew."""

import numpy as np

AWKWARD = r"_US$ \per A$ <b>&"
"""A name that matplotlib would drop from a legend and fail to parse, and that a browser would obey."""


def artist(ax, label):
    (found,) = [each for each in (*ax.get_children(), *ax.containers) if each.get_label() == label]
    return found


def line(ax, label):
    return np.array(artist(ax, label).get_data(orig=False))


def band(ax, label):
    """The positions of a filled band, and its lower and upper edge."""
    x, y = artist(ax, label).get_paths()[0].vertices.T
    return np.array([(at, y[x == at].min(), y[x == at].max()) for at in np.unique(x)]).T


def entries(ax):
    return [text.get_text().lstrip("\N{ZERO WIDTH SPACE}") for text in ax.get_legend().get_texts()]
