"""The posterior over autoregressions and their coefficients, by Schwarz's approximation."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtrs
from scipy.special import log_softmax

from tsdensity._util.arrays import Floats
from tsdensity.models.mean.base import DRAWS, antithetic_normals, resample
from tsdensity.models.mean.candidates import Block, Candidates

_TEMPERATURE, _FORM_TEMPERATURE = 10, 4
"""Flatter weights than the posterior's forecast better, since none of the regressions is true. The form decides where
paths end up, so it is held closer to the evidence than the lags are."""

_HALF_HEAT = 200
"""In a sample of this size the temperature is halfway from 1. A short one cannot afford many needless lags."""

_EXACT = 1e-9
"""No regression is taken to leave less than this share of the variance, so that exact fits can be compared."""


@dataclass(frozen=True)
class Form:
    """Whether the regression is of the value or of its change, and whether it has a constant.

    Beforehand, reversion is as likely as a unit root.
    """

    name: str
    in_changes: bool
    has_constant: bool
    prior: float


FORMS = (
    Form("autoregression", in_changes=False, has_constant=True, prior=0.5),
    Form("autoregression in changes", in_changes=True, has_constant=False, prior=0.25),
    Form("autoregression in changes with drift", in_changes=True, has_constant=True, prior=0.25),
)


@dataclass(frozen=True, eq=False)
class Orders:
    """One choice of blocks with every autoregressive order. All of them share one Cholesky factor."""

    form: Form
    blocks: tuple[Block, ...]
    columns: list[int]
    factor: Floats
    rotated: Floats
    """The target's coordinates along the orthogonalised columns."""
    variances: Floats
    criteria: Floats

    def size(self, order: int) -> int:
        return len(self.columns) - len(self.criteria) + 1 + order

    def describe(self) -> str:
        parts = [f"{self.form.name} of order {self.criteria.argmin()}", *(block.name for block in self.blocks)]
        return ", ".join(filter(None, dict.fromkeys(parts)))


class Search:
    """Weighted least squares on the candidates: a greedy search over blocks, with all orders at each stop."""

    def __init__(self, candidates: Candidates, weights: Floats) -> None:
        self._candidates = candidates
        self._count = int(np.count_nonzero(weights))
        self._products = candidates.table.T @ (candidates.table * (weights / weights.sum())[:, None])
        self._is_level = np.zeros(len(self._products))
        self._is_level[[*candidates.values, *(k for block in candidates.slow_levels for k in block.columns)]] = 1
        sizes = np.arange(len(self._products) + 1)
        self._penalties = self._count * np.log(self._count) * sizes / np.maximum(self._count - sizes - 1, 0.1)
        self._visited: dict[tuple[Form, tuple[Block, ...]], Orders] = {}
        for form in FORMS:
            self._descend(
                form, [*candidates.choices, candidates.slow_trends if form.in_changes else candidates.slow_levels]
            )
        self.best = min(self._visited.values(), key=lambda orders: orders.criteria.min())

    def _descend(self, form: Form, choices: list[list[Block]]) -> None:
        def criterion(place: int, block: Block) -> float:
            return self._orders(form, (*chosen[:place], block, *chosen[place + 1 :])).criteria.min()

        chosen = [Block()] * len(choices)
        for place in 2 * list(range(len(choices))):
            chosen[place] = min(choices[place], key=partial(criterion, place))

    def _orders(self, form: Form, blocks: tuple[Block, ...]) -> Orders:
        if (form, blocks) not in self._visited:
            self._visited[form, blocks] = self._regress(form, blocks)
        return self._visited[form, blocks]

    def _regress(self, form: Form, blocks: tuple[Block, ...]) -> Orders:
        candidates, products, latest = self._candidates, self._products, self._candidates.values[0]
        fixed = [*[candidates.constant] * form.has_constant, *(column for block in blocks for column in block.columns)]
        columns = fixed + list(candidates.changes if form.in_changes else candidates.values)
        with_target = products[-1] - form.in_changes * products[latest]
        total = with_target[-1] - form.in_changes * with_target[latest]
        gram = products.take(columns, 0).take(columns, 1)
        # The ridge keeps regressors that repeat one another from breaking the factorisation.
        gram.flat[:: len(columns) + 1] = gram.diagonal() * (1 + 1e-10) + 1e-14
        factor = dpotrf(gram, lower=True)[0]
        rotated, levels = dtrtrs(factor, np.array([with_target, self._is_level]).take(columns, 1).T, lower=True)[0].T
        explained, persistence = np.zeros((2, len(columns) + 1))
        explained[1:] = (rotated**2).cumsum()
        persistence[1:] = (rotated * levels).cumsum()
        variances = np.maximum(total - explained, _EXACT * products[-1, -1] + 1e-14)
        criteria = self._count * np.log(variances) + self._penalties[: len(variances)]
        # An explosive level is left to the regressions in changes.
        criteria[~(persistence <= 1)] = np.inf
        return Orders(form, blocks, columns, factor, rotated, variances[len(fixed) :], criteria[len(fixed) :])

    def draws(self) -> tuple[Floats, Floats]:
        """Coefficients on the table's columns, a row for each draw: its regression's estimate, and a normal error."""
        owners = []
        log_weights = []
        temperature = 1 + (_TEMPERATURE - 1) * self._count / (self._count + _HALF_HEAT)
        for form in FORMS:
            visited = [orders for orders in self._visited.values() if orders.form == form]
            criteria = np.concatenate([orders.criteria for orders in visited])
            owners += [(orders, order) for orders in visited for order in range(len(orders.criteria))]
            of_form = np.log(form.prior) - criteria.min() / (2 * _FORM_TEMPERATURE)
            log_weights.append(of_form + log_softmax(criteria / (-2 * temperature)))
        picks = resample(np.concatenate(log_weights))
        estimates, errors = np.zeros((2, DRAWS, len(self._products) - 1))
        normals = antithetic_normals(len(self._products))
        for pick in np.unique(picks):
            (orders, order) = owners[pick]
            rows = np.flatnonzero(picks == pick)
            if size := orders.size(order):
                deviation = np.sqrt(orders.variances[order] / max(self._count - size, 1))
                sides = np.column_stack([orders.rotated[:size], deviation * normals[rows, :size].T])
                solved = dtrtrs(orders.factor[:size, :size], sides, lower=True, trans=1)[0].T
                places = np.ix_(rows, orders.columns[:size])
                estimates[places], errors[places] = solved[0], solved[1:]
            estimates[rows, self._candidates.values[0]] += orders.form.in_changes
        return estimates, errors
