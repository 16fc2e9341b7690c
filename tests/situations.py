"""Models on series that call on each special part of the default forecaster, for the contract and look-ahead suites."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import tsdensity as tsd
from tests.every_model import OWN_POOL
from tests.support import autoregression, garch

SIZE = 160
DAYS = pd.date_range("2022-01-03", periods=SIZE + 5)
RNG = np.random.default_rng(0)


class Situation(NamedTuple):
    model: Any
    x: pd.Series
    regressors: dict = {}  # noqa: RUF012


def dated(values):
    return pd.Series(values, DAYS[: len(values)], dtype=float)


def with_gaps(values):
    return np.where(np.isin(np.arange(SIZE), [20, 21, 22, 90, SIZE - 8]), np.nan, values)


_AR, _PUSH = autoregression(SIZE, 0.6, 1), autoregression(SIZE + 5, 0.5, 2)
_OFFERS = pd.DataFrame({"offer": RNG.choice(["none", "small", "big"], SIZE + 5), "price": _PUSH}, DAYS)
_SALES = 20 + _AR + 4 * (_OFFERS["offer"] == "big")[:SIZE] - 2 * _PUSH[:SIZE] - 5 * (DAYS.day_of_week[:SIZE] > 4)
_EVENTS = 50 + _AR + 40 * (np.arange(SIZE) == SIZE - 12) + 25 * (np.arange(SIZE) >= SIZE - 7)
AUTO = tsd.AutoDensity()

SITUATIONS = {
    "log members": Situation(AUTO, dated(np.exp(0.6 * _AR))),
    "zeros": Situation(AUTO, dated((_AR > -0.3) * RNG.gamma(2, 2, SIZE))),
    "counts": Situation(AUTO, dated(RNG.poisson(np.exp(1.5 + 0.3 * _AR)))),
    "steps": Situation(AUTO, dated(5 + np.cumsum((RNG.random(SIZE) < 0.2) * RNG.normal(0, 0.3, SIZE)))),
    "bounds": Situation(tsd.AutoDensity(bounds=(0, 1)), dated(1 / (1 + np.exp(-1.5 * _AR)))),
    "gaps": Situation(AUTO, dated(with_gaps(garch(SIZE, 3)[0]))),
    "events": Situation(AUTO, dated(_EVENTS)),
    "turning negative": Situation(AUTO, dated(15.1 - 0.1 * np.arange(SIZE) + 0.05 * _AR)),
    "exog": Situation(AUTO, dated(_AR + np.append(0, _PUSH[: SIZE - 1])), {"exog": dated(_PUSH[:SIZE])}),
    "known exog": Situation(tsd.AutoDensity(holidays="DE"), dated(_SALES), {"known_exog": _OFFERS}),
    "own member": Situation(OWN_POOL, dated(with_gaps(_AR))),
    "bounded unlike pool": Situation(
        tsd.Pool([tsd.GaussianAR(), tsd.LevelDensity(log=True)], bounds=(0, None)), dated(np.exp(_AR))
    ),
    "linear pool with zeros": Situation(
        tsd.Pool([tsd.GaussianAR(), tsd.PlainDensity()], weights=[1, 2]), dated(np.maximum(_AR, 0))
    ),
}
