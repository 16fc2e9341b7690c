"""Choosing a location: an average of regressions, weighted by their Schwarz criteria."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from tsdensity._util.arrays import Floats
from tsdensity.models.filters.candidates import Block, Candidates
from tsdensity.models.filters.location import Location

_TEMPERATURE = 3
"""Flatter weights than the posterior's forecast better, since none of the regressions is true."""

_LEVELS, _CHANGES, _DRIFT = "autoregression", "autoregression in changes", "autoregression in changes with drift"


@dataclass(frozen=True, eq=False)
class _Orders:
    """One choice of blocks with every autoregressive order. All of them share one Cholesky factor."""

    base: str
    blocks: tuple[Block, ...]
    columns: list[int]
    factor: Floats
    effects: Floats
    criteria: Floats

    def coefficients(self, weights: Floats) -> tuple[Floats, float]:
        """The weighted sum, over the orders, of the coefficients and of their number."""
        present = np.cumsum(weights[::-1])[::-1]
        present = np.pad(present[1:], (len(self.columns) - len(weights) + 1, 0), constant_values=present[0])
        return solve_triangular(self.factor.T, self.effects * present), float(present.sum())

    def up_to(self, most: int | None) -> "_Orders":
        if most is None:
            return self
        return replace(self, criteria=np.where(np.arange(len(self.criteria)) <= most, self.criteria, np.inf))

    def describe(self) -> str:
        parts = [f"{self.base} of order {self.criteria.argmin()}", *(block.name for block in self.blocks)]
        return ", ".join(filter(None, dict.fromkeys(parts)))


class Search:
    """Weighted least squares on the candidates: a greedy search over blocks, with all orders at each stop.

    `count` is the number of rows that have a full say.
    """

    def __init__(self, candidates: Candidates, weights: Floats, count: int, memory: bool) -> None:
        self._candidates, self._count = candidates, count
        self._products = candidates.table.T @ (candidates.table * (weights / weights.sum())[:, None])
        self._visited: dict[tuple[str, tuple[Block, ...]], _Orders] = {}
        for base in (_LEVELS, _CHANGES, _DRIFT):
            memories = candidates.level_memories if base == _LEVELS else candidates.change_memories
            self._descend(base, [*candidates.choices, *([memories] if memory else [])])
        self.criterion = min(float(orders.criteria.min()) for orders in self._visited.values())

    def _descend(self, base: str, choices: list[list[Block]]) -> None:
        def criterion(place: int, block: Block) -> float:
            return self._orders(base, (*chosen[:place], block, *chosen[place + 1 :])).criteria.min()

        chosen = [Block()] * len(choices)
        self._orders(base, tuple(chosen))
        for place in 2 * list(range(len(choices))):
            chosen[place] = min(choices[place], key=partial(criterion, place))

    def _orders(self, base: str, blocks: tuple[Block, ...]) -> _Orders:
        if (base, blocks) not in self._visited:
            self._visited[base, blocks] = self._regress(base, blocks)
        return self._visited[base, blocks]

    def _regress(self, base: str, blocks: tuple[Block, ...]) -> _Orders:
        candidates, count = self._candidates, self._count
        fixed = [*([] if base == _CHANGES else [0]), *(column for block in blocks for column in block.columns)]
        columns = fixed + list(candidates.values if base == _LEVELS else candidates.changes)
        target = np.zeros(len(self._products))
        target[[-1, candidates.values[0]]] = 1, 0 if base == _LEVELS else -1
        products = self._products[columns][:, columns]
        # The ridge keeps regressors that repeat one another from breaking the factorisation.
        factor = cholesky(products + np.diag(1e-10 * products.diagonal() + 1e-14), lower=True, check_finite=False)
        levels = {*candidates.values, *(column for block in candidates.level_memories for column in block.columns)}
        sides = np.column_stack([self._products[columns] @ target, [column in levels for column in columns]])
        effects, loadings = solve_triangular(factor, sides, lower=True, check_finite=False).T
        explained, persistence = np.cumsum(np.pad([effects**2, effects * loadings], [(0, 0), (1, 0)]), axis=1)
        error = np.maximum(target @ self._products @ target - explained, 1e-9 * self._products[-1, -1] + 1e-14)
        sizes = np.arange(len(columns) + 1)
        criteria = count * (np.log(error) + np.log(count) * sizes / np.maximum(count - sizes - 1, 0.1))
        # An explosive level is left to the regressions in changes.
        criteria[persistence > 1] = np.inf
        return _Orders(base, blocks, columns, factor, effects, criteria[len(fixed) :])

    def average(self) -> Location:
        """An outlier in a short series can make the average explosive. Shorter autoregressions then take over."""
        for most in (None, 2, 1, 0):
            location = self._average_up_to(most)
            if not location.explodes():
                break
        return location

    def _average_up_to(self, most: int | None) -> Location:
        allowed = [orders.up_to(most) for orders in self._visited.values()]
        best = min(allowed, key=lambda orders: orders.criteria.min())
        coefficients, total, size = np.zeros(len(self._products) - 1), 0.0, 0.0
        for orders in allowed:
            weights = np.exp((best.criteria.min() - orders.criteria) / (2 * _TEMPERATURE))
            weights = np.maximum(weights - 1e-4, 0)
            if weights.any():
                summed, count = orders.coefficients(weights)
                coefficients[orders.columns] += summed
                coefficients[self._candidates.values[0]] += 0 if orders.base == _LEVELS else weights.sum()
                total, size = total + weights.sum(), size + count
        return self._candidates.location(coefficients / total, size / total, best.describe())
