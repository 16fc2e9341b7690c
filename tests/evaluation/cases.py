"""rugarch's reference values, and models of a user's own whose forecasts are known."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

import tsdensity as tsd
from tsdensity.distributions.inflated import Inflated
from tsdensity.distributions.mixture import normal

RUGARCH = json.loads((Path(__file__).parents[1] / "data" / "rugarch.json").read_text())
RETURNS, SIGMA = np.array(RUGARCH["returns"]), np.array(RUGARCH["sigma"])


@dataclass(frozen=True)
class Fixed:
    """Its own fit, with only the three public methods: always normal, or zero with the probability `zero`."""

    mean: float = 0.0
    std: float = 1.0
    zero: float = 0.0

    def fit(self, x):
        return replace(self)

    def append(self, x):
        return self

    def forecast(self, horizon, cumulative=False):
        terms = np.arange(1.0, horizon + 1) if cumulative else np.ones(horizon)
        shape = normal(self.mean * terms, self.std * np.sqrt(terms))
        shape = Inflated(shape, np.full((horizon, 1), self.zero), np.zeros((1, 1))) if self.zero else shape
        return tsd.Predictive(shape, pd.RangeIndex(horizon))


def noise(n, seed=0, zero=0.0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal(n) * (rng.random(n) >= zero)
