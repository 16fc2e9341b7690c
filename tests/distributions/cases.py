"""Every kind of distribution, beside its law as scipy or a plain sum gives it."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

import tsdensity as tsd
from tsdensity.distributions.bounds import Bounds
from tsdensity.distributions.constant import constant
from tsdensity.distributions.inflated import Inflated
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.distributions.mixture import Mixture, normal
from tsdensity.distributions.partitioned import Deferred
from tsdensity.distributions.pooled import Pooled
from tsdensity.distributions.rounded import Rounded

from_scipy = tsd.Predictive.from_scipy


@dataclass
class Law:
    """Point masses, and a density cut into cells so fine that each counts as its midpoint."""

    points: np.ndarray = field(default_factory=lambda: np.empty(0))
    masses: np.ndarray = field(default_factory=lambda: np.empty(0))
    midpoints: np.ndarray = field(default_factory=lambda: np.empty(0))
    cells: np.ndarray = field(default_factory=lambda: np.empty(0))

    def mapped(self, function):
        return Law(function(self.points), self.masses, function(self.midpoints), self.cells)

    def inflated(self, probability, at):
        masses = np.append((1 - probability) * self.masses, probability)
        return Law(np.append(self.points, at), masses, self.midpoints, (1 - probability) * self.cells)

    def table(self):
        """All values, ascending, and their probabilities."""
        values = np.append(self.points, self.midpoints)
        return np.sort(values), np.append(self.masses, self.cells)[np.argsort(values)]


def smooth(cdf, low, high):
    edges = np.linspace(low, high, 200_001)
    return Law(midpoints=(edges[1:] + edges[:-1]) / 2, cells=np.diff(cdf(edges)))


def counts(cdf, low, high):
    values = np.arange(low, high + 1.0)
    return Law(values, cdf(values + 0.5) - cdf(values - 0.5))


def labelled(distribution):
    return tsd.Predictive(distribution, pd.RangeIndex(len(distribution)))


def cell(value):
    return np.array([[float(value)]])


def gaussian(mean, std):
    return normal(cell(mean)[0], cell(std)[0])


def folded_counts(centre, scale):
    """A body, a narrow spike beside it, and a very wide component of tiny weight."""
    weights = np.array([0.949, 0.05, 0.001])
    centres, scales = centre + scale * np.array([0, 1.3, 0]), np.array([scale, 0.1, 40 * scale])

    def cdf(y):
        y = np.maximum(y, -0.5)[:, None]
        return (stats.norm.cdf(y, centres, scales) - stats.norm.cdf(-1 - y, centres, scales)) @ weights

    mixture = Mixture(GAUSSIAN, weights[None], centres[None], scales[None])
    return Rounded(Bounds(-0.5).confine(mixture)), counts(cdf, 0, int(centre + 320 * scale))


def _standard(keys):
    return normal(2.0 + 0 * keys, 1.0 + 0 * keys)


def _cases():
    bell, few, many = smooth(stats.norm(2).cdf, -7, 11), folded_counts(2, 1.5), folded_counts(900, 200)
    poisson, gamma = counts(stats.poisson(4).cdf, 0, 60), smooth(stats.gamma(3).cdf, 0, 45)
    levels = np.array([0.1, 0.3, 0.5, 0.9])
    scores = stats.norm.ppf(levels)
    own = {
        "mixture": (gaussian(2, 1), bell),
        "deferred": (Deferred(_standard, np.zeros(1), 1), bell),
        "folded": (Bounds(0).confine(gaussian(1, 2)), smooth(stats.foldnorm(0.5, scale=2).cdf, 0, 19)),
        "pooled": (
            Pooled((gaussian(0, 1), gaussian(5, 1)), np.array([[0.3, 0.7]])),
            smooth(lambda y: 0.3 * stats.norm.cdf(y) + 0.7 * stats.norm.cdf(y, 5), -9, 14),
        ),
        "constant": (constant(cell(2.5)), Law(np.array([2.5]), np.ones(1))),
        "inflated": (Inflated(gaussian(2, 1), cell(0.4), cell(2.25)), bell.inflated(0.4, 2.25)),
        "not inflated": (Inflated(gaussian(2, 1), cell(0), cell(1)), bell),
        "nearly certain": (Inflated(gaussian(2, 1), cell(1 - 1e-6), cell(2)), bell.inflated(1 - 1e-6, 2)),
        "small counts": few,
        "large counts": many,
        "signed counts": (Rounded(gaussian(-0.2, 0.7)), counts(stats.norm(-0.2, 0.7).cdf, -9, 9)),
        "inflated counts": (Inflated(few[0], cell(0.3), cell(3)), few[1].inflated(0.3, 3)),
        "inflated large counts": (Inflated(many[0], cell(0.3), cell(0)), many[1].inflated(0.3, 0)),
        "a mass between counts": (Inflated(few[0], cell(0.3), cell(1.5)), few[1].inflated(0.3, 1.5)),
    }
    cases = {name: (labelled(distribution), law) for name, (distribution, law) in own.items()}
    tied = smooth(partial(stats.norm.cdf, scale=2), 0, 18)
    return cases | {
        "scipy gamma": (from_scipy(stats.gamma(3)), gamma),
        "scipy laplace": (from_scipy(stats.laplace(1, 0.5)), smooth(stats.laplace(1, 0.5).cdf, -17, 19)),
        "scipy uniform": (from_scipy(stats.uniform(1, 2)), smooth(stats.uniform(1, 2).cdf, 1, 3)),
        "scipy variable": (from_scipy(stats.Uniform(a=1, b=3)), smooth(stats.uniform(1, 2).cdf, 1, 3)),
        "scipy Normal": (from_scipy(stats.Normal(mu=2, sigma=1)), bell),
        "scipy poisson": (from_scipy(stats.poisson(4)), poisson),
        "scipy shifted": (from_scipy(stats.poisson(4, loc=0.5)), poisson.mapped(lambda x: x + 0.5)),
        "scipy wide counts": (from_scipy(stats.nbinom(5, 0.01)), counts(stats.nbinom(5, 0.01).cdf, 0, 6000)),
        "scipy summed": (from_scipy(stats.betabinom(12, 2, 3)), counts(stats.betabinom(12, 2, 3).cdf, 0, 12)),
        "scipy values": (
            from_scipy(stats.rv_discrete(values=([0.5, 2, 7], [0.2, 0.45, 0.35]))),
            Law(np.array([0.5, 2, 7]), np.array([0.2, 0.45, 0.35])),
        ),
        "quantiles": (tsd.Predictive.from_quantiles(pd.DataFrame([2 + scores], columns=levels)), bell),
        "tied quantiles": (
            tsd.Predictive.from_quantiles(pd.DataFrame([2 * np.maximum(scores, 0)], columns=levels)),
            Law(np.zeros(1), np.array([0.5]), tied.midpoints, tied.cells),
        ),
    }


CASES = _cases()
