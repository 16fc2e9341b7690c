"""The posterior over autoregressions and their coefficients, by Schwarz's approximation."""

import math
from itertools import accumulate, chain
from typing import NamedTuple, TypeAlias

import numpy as np

from tsdensity._util.arrays import Floats, Ints
from tsdensity._util.cholesky import back_substitute, factorise
from tsdensity._util.compiled import compiled
from tsdensity.models.mean.base import antithetic_normals, resample
from tsdensity.models.mean.candidates import Candidates, ColumnGroup

_TEMPERATURE, _FORM_TEMPERATURE = 10, 4
"""Flatter weights than the posterior's forecast better, since none of the regressions is true. The form decides where
paths end up, so it is held closer to the evidence than the lags are."""

_HALF_TEMPERED_SIZE = 200
"""In a sample of this size the temperature is halfway from 1. A short one cannot afford many needless lags."""

_EXACT = 1e-9
"""No regression is taken to leave less than this share of the variance, so that exact fits can be compared."""


class Form(NamedTuple):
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


_EXTRA_ROWS = 3
"""Those of a table of products that belong to no regressor."""

_Model: TypeAlias = tuple[Form, tuple[ColumnGroup, ...]]
"""It stands for a regression of each autoregressive order. All of them share one Cholesky factor."""


@compiled
def _decompose(products: Floats, columns: Ints, target: int, factor: Floats, variances: Floats) -> None:
    """Fill in the factor of the columns' products, and the variance that is left by each number of them.

    After the regressors' rows, `products` has those of the next value and of its change, and one that marks the lags
    of the level. Under the factor come the coordinates of the target and of that mark along the orthogonalised columns.
    """
    size = len(columns)
    for row in range(size):
        for k in range(row):
            factor[row, k] = products[columns[row], columns[k]]
        # The ridge keeps regressors that repeat one another from breaking the factorisation.
        factor[row, row] = products[columns[row], columns[row]] * (1 + 1e-10) + 1e-14
        factor[size, row] = products[target, columns[row]]
        factor[size + 1, row] = products[-1, columns[row]]
    factorise(factor, size, size + 2)
    value = len(products) - _EXTRA_ROWS
    least = _EXACT * products[value, value] + 1e-14
    variances[0] = max(products[target, target], least)
    for row in range(size):
        variances[row + 1] = max(variances[row] - factor[size, row] ** 2, least)


@compiled
def _criteria(products: Floats, columns: Ints, ends: Ints, target: int, orders: int, count: int) -> Floats:
    """For each model, whose columns end at one of the `ends`, the corrected BIC of its regressions of each order."""
    criteria = np.empty((len(ends) - 1, orders + 1))
    for model in range(len(criteria)):
        size = ends[model + 1] - ends[model]
        factor = np.empty((size + 2, size))
        variances = np.empty(size + 1)
        _decompose(products, columns[ends[model] : ends[model + 1]], target, factor, variances)
        persistence = 0.0
        for used in range(size + 1):
            persistence += factor[size, used - 1] * factor[size + 1, used - 1] if used else 0.0
            if used >= size - orders:
                criterion = count * (math.log(variances[used]) + math.log(count) * used / max(count - used - 1, 0.1))
                # An explosive level is left to the regressions in changes.
                criteria[model, used - size + orders] = criterion if persistence <= 1 else np.inf
    return criteria


@compiled
def _posterior(products: Floats, columns: Ints, ends: Ints, targets: Ints, normals: Floats, count: int) -> Floats:
    """For each pair of draws, the estimates of its regression and the first's normal errors, on all the columns."""
    found = np.zeros((2, len(targets), len(products) - _EXTRA_ROWS))
    for pair in range(len(targets)):
        used = columns[ends[pair] : ends[pair + 1]]
        size = len(used)
        factor = np.empty((size + 2, size))
        variances = np.empty(size + 1)
        _decompose(products, used, targets[pair], factor, variances)
        for k in range(size):
            factor[size + 1, k] = math.sqrt(variances[size] / max(count - size, 1)) * normals[2 * pair, k]
        for part in range(2):
            back_substitute(factor, factor[size + part])
            for k in range(size):
                found[part, pair, used[k]] = factor[size + part, k]
    return found


def _joined(lists: list[tuple[int, ...]]) -> tuple[Ints, Ints]:
    """The lists in one array, and where they start and end."""
    return np.fromiter(chain(*lists), np.int64), np.fromiter(accumulate(map(len, lists), initial=0), np.int64)


class Search:
    """Weighted least squares on the candidates: a greedy search over blocks, with all orders at each stop."""

    def __init__(self, candidates: Candidates, weights: Floats) -> None:
        self._candidates = candidates
        self._count = int(np.count_nonzero(weights))
        table = candidates.table
        self._value = table.shape[1] - 1
        table = np.column_stack([table, table[:, -1] - table[:, candidates.values[0]]])
        table *= np.sqrt(weights / weights.sum())[:, None]
        is_level = np.zeros(table.shape[1])
        is_level[[*candidates.values, *(k for block in candidates.slow_levels for k in block.columns)]] = 1
        self._products = np.vstack([table.T @ table, is_level])
        self._criteria: dict[_Model, Floats] = {}
        self._least: dict[_Model, float] = {}
        for form in FORMS:
            self._descend(
                form, [*candidates.choices, candidates.slow_trends if form.in_changes else candidates.slow_levels]
            )

    def _descend(self, form: Form, choices: list[list[ColumnGroup]]) -> None:
        chosen = (ColumnGroup(),) * len(choices)
        for place in 2 * list(range(len(choices))):
            models = [(form, (*chosen[:place], block, *chosen[place + 1 :])) for block in choices[place]]
            if new := [model for model in models if model not in self._least]:
                orders = len(self._candidates.values)
                columns = _joined([self._columns(model, orders) for model in new])
                criteria = _criteria(self._products, *columns, self._value + form.in_changes, orders, self._count)
                self._criteria.update(zip(new, criteria, strict=True))
                self._least.update(zip(new, criteria.min(axis=1).tolist(), strict=True))
            chosen = min(models, key=self._least.__getitem__)[1]

    def _columns(self, model: _Model, order: int) -> tuple[int, ...]:
        form, blocks = model
        columns = (self._candidates.constant,) * form.has_constant
        for block in blocks:
            columns += block.columns
        return columns + (self._candidates.changes if form.in_changes else self._candidates.values)[:order]

    def describe_best(self) -> str:
        form, blocks = best = min(self._least, key=self._least.__getitem__)
        parts = [f"{form.name} of order {self._criteria[best].argmin()}", *(block.name for block in blocks)]
        return ", ".join(filter(None, dict.fromkeys(parts)))

    def draws(self, is_tempered: bool) -> tuple[Floats, Floats]:
        """Coefficients on the table's columns, a row for each draw: its regression's estimate, and a normal error."""
        log_weights = []
        temperature = 1 + is_tempered * (_TEMPERATURE - 1) * self._count / (self._count + _HALF_TEMPERED_SIZE)
        for form in FORMS:
            criteria = np.concatenate([row for model, row in self._criteria.items() if model[0] is form])
            least = criteria.min()
            within = (criteria - least) / (-2 * temperature)
            evidence = -least / (2 * _FORM_TEMPERATURE**is_tempered)
            log_weights.append(within + math.log(form.prior / np.exp(within).sum()) + evidence)
        models = list(self._criteria)
        numbers, orders = np.divmod(resample(np.concatenate(log_weights))[::2], len(self._candidates.values) + 1)
        columns = _joined([self._columns(models[number], order) for number, order in zip(numbers, orders, strict=True)])
        in_changes = np.array([models[number][0].in_changes for number in numbers])
        normals = antithetic_normals(self._value + 1)
        found = _posterior(self._products, *columns, self._value + in_changes, normals, self._count)
        found[0, :, self._candidates.values[0]] += in_changes
        estimates, errors = found.repeat(2, axis=1)
        errors[1::2] *= -1
        return estimates, errors
