"""Estimating effects: a ridge regression with ARIMA errors, whose shrinkage the data choose."""

from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate, combinations, pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity.models.effects.evidence import TermEvidence, evidence, evidence_of_columns
from tsdensity.models.effects.regressors import confidence
from tsdensity.models.effects.screening import Screen
from tsdensity.models.effects.special_days import DayKeys
from tsdensity.models.effects.terms import Curve, Cycle, Effects, Steps, Term
from tsdensity.models.effects.whitening import (
    Whitener,
    discounted_sums,
    local_sizes,
    student_weights,
    weights_from_changes,
)

_ROUNDS, _MANY_VALUES = 3, 1000
"""Weights and coefficients are found in turn for three rounds. From this many values on, the last round is skipped:
it changes little."""

_MOST_LAGS, _ROWS_A_LAG = 8, 25

_MEMORIES, _OLD_WEIGHT = (5, 3, 15, np.inf), 0.02
"""Patterns drift, so a value's weight falls by a factor of e over one of these numbers of cycles, down to a floor."""

_USUAL_MEMORY_GAIN = 0.97
"""The first memory stays unless another predicts the cycles with less than this share of its squared error."""

_WAVE_HURDLE = 3.0
"""The log Bayes factor that a cycle's first harmonic needs on its own. A year of a random walk can look like one."""

_LEAST_REPEATED = 0.6
"""The whole pattern is tried where this share of the rows is repeated, as after about one and a half cycles."""

_STEEP = 0.6
"""As a share of the range. A cycle's change is above it on an S-curve, and below it where a season is as large."""

_NEGLIGIBLE = 1e-9
"""Rows that hold this share of the squares are constant but for rounding errors."""

_FEWEST = 6
"""Under this many values nothing is estimated."""


class Block(NamedTuple):
    """A term's columns in a `Regression`, and their products with one another."""

    columns: Floats
    gram: Floats


class Regression:
    """Whitened, weighted columns with the constant and the trend projected out."""

    def __init__(self, whiten: Whitener, weights: Floats) -> None:
        self._whiten = whiten
        self._roots = np.sqrt(weights)
        self._basis = np.linalg.qr(whiten.nuisance(len(weights)) * self._roots[:, None])[0]

    def __call__(self, table: Floats) -> Floats:
        columns = self._whiten(table, self._roots).reshape(len(table), -1)
        # In place, since a table of a long series' harmonics takes tens of megabytes.
        rest = blas.dgemm(-1, columns.T @ self._basis, self._basis.T, 1, columns.T, overwrite_c=True)
        return rest.T.reshape(table.shape)

    def block(self, table: Floats) -> Block:
        columns = self(table)
        return Block(columns, columns.T @ columns)

    def within(self, rows: Bools, table: Floats) -> Floats:
        """Some rows of such a table, with the constant and the trend fitted to them alone."""
        basis = np.linalg.qr(self._basis[rows])[0]
        return table[rows] - basis @ (basis.T @ table[rows])


def _inverse_root(gram: Floats) -> Floats:
    """L⁻¹, where LL′ = gram + I. Columns that repeat one another may be so large that I is lost in rounding."""
    root = lapack.dpotrf(gram + np.diag(1 + 1e-12 * gram.diagonal()), lower=True)[0]
    return lapack.dtrtri(root, lower=True)[0]


class _Ridge:
    """Several terms together. Each column is scaled by its coefficient's prior standard deviation."""

    def __init__(self, blocks: dict[Term, Block], priors: dict[Term, Floats]) -> None:
        self._columns = {term: blocks[term].columns for term in priors}
        ends = pairwise(accumulate(map(len, priors.values()), initial=0))
        self._places = {term: slice(*pair) for term, pair in zip(priors, ends, strict=True)}
        self._scales = np.sqrt(np.concatenate(list(priors.values())))
        self._gram = np.empty((len(self._scales), len(self._scales)))
        for term, own in self._places.items():
            self._gram[own, own] = blocks[term].gram
        for (first, rows), (second, others) in combinations(self._places.items(), 2):
            self._gram[rows, others] = self._columns[first].T @ self._columns[second]
            self._gram[others, rows] = self._gram[rows, others].T
        self._gram *= np.outer(self._scales, self._scales)

    def fit(self, target: Floats) -> tuple[Effects, float]:
        """The effects, and the trace of the hat matrix."""
        root = _inverse_root(self._gram)
        pulls = self._scales * np.concatenate([target @ columns for columns in self._columns.values()])
        slopes = self._scales * (root @ pulls @ root)
        effects = Effects(tuple(self._places), tuple(slopes[own] for own in self._places.values()))
        return effects, float(len(slopes) - np.sum(root**2))

    def memory(self, cycles: list[Cycle], target: Floats, weights: Floats, ages: Ints) -> float:
        """The memory under which each whole cycle's own pattern is best predicted from those before it."""
        starts = np.flatnonzero(np.diff(ages, prepend=-1))
        if len(starts) < min(_MEMORIES):
            return _MEMORIES[0]
        own = np.r_[tuple(self._places[cycle] for cycle in cycles)]
        by_age = sparse.csr_array((target, np.arange(len(target)), np.append(starts, len(target))))
        pulls = np.hstack([by_age @ self._columns[cycle] for cycle in cycles]) * self._scales[own]
        patterns = pulls[1:] @ _inverse_root(self._gram[np.ix_(own, own)]).T
        sizes, errors = np.add.reduceat(weights, starts)[1:, None], []
        for memory in _MEMORIES:
            totals, counts = (discounted_sums(each, np.exp(-1 / memory))[:-1] for each in (patterns, sizes))
            errors.append(np.sum((patterns[1:] - sizes[1:] * totals / counts) ** 2 / sizes[1:]))
        errors[0] *= _USUAL_MEMORY_GAIN
        return _MEMORIES[int(np.argmin(errors))]


def _may_be_a_bend(term: Term, values: Floats, steps: Steps) -> bool:
    """Whether a cycle is seen less than twice, in values that mostly rise or fall from one cycle to the next.

    Any S-curve is then a straight line plus a pattern that seems to repeat, so no evidence could tell them apart.
    """
    positions = steps.positions
    if not isinstance(term, Cycle) or term.hurdle == -np.inf or np.ptp(positions) + 1 >= 2 * term.period:
        return False
    early = positions <= max(positions[-1] - term.period, positions[0])
    changes = np.interp(positions[early] + term.period, positions, values) - values[early]
    return bool(abs(changes.mean()) > _STEEP * np.ptp(values))


class _Estimation:
    """Whitening, weights and coefficients, which are found in turn, on values with no gaps."""

    def __init__(self, values: Floats, steps: Steps, terms: list[Term], days: DayKeys | None) -> None:
        terms = [term for term in terms if not _may_be_a_bend(term, values, steps)]
        self.values, self.terms = values, terms
        self.tables = {term: term.columns(steps) for term in terms}
        # A season that the user has named needs no evidence.
        self.is_repeated: dict[Term, Bools] = {
            term: term.is_repeated(steps) for term in terms if isinstance(term, Cycle) and term.hurdle > -np.inf
        }
        self.screen = Screen(days, steps) if days else None
        self.recency: Floats | float = 1.0
        self.steps = steps
        self.effects = Effects()
        self.size = float(sum(len(term.orders) for term in terms))
        self.found: dict[Term, TermEvidence] = {}
        # An indicator has no outliers, and a long spell in which it stays as it is has no more to say than others.
        self.is_indicator = bool(((values == 0) | (values == 1)).all())
        self.weights = np.ones(len(values)) if self.is_indicator else weights_from_changes(values)

    def residuals(self, effects: Effects) -> Floats:
        return self.values - sum(self.tables[t] @ b for t, b in zip(effects.terms, effects.coefficients, strict=True))

    def whitener(self) -> Whitener:
        max_order = max(min(_MOST_LAGS, len(self.values) // _ROWS_A_LAG), 1)
        return Whitener.of(self.residuals(self.effects), self.weights, max_order)

    def improve(self, is_first: bool) -> None:
        # At first the whitening is a plain AR(1), since a moving level would follow a slow season and hide it. And an
        # outlier may be a special day or a seasonal peak, so it keeps its weight.
        whiten = Whitener.of(self.values, self.weights, 1, thetas=(1.0,)) if is_first else self.whitener()
        errors = whiten.innovations(self.residuals(self.effects), self.weights)
        sizes = local_sizes(errors)
        weights = sizes**-2.0 * (1 if is_first else student_weights(errors / sizes))
        # Where coefficients are many, weights from their own residuals would feed on themselves.
        self.weights = weights ** (0 if self.is_indicator else max(1 - 2 * self.size / len(errors), 0))
        regress = Regression(whiten, self.weights * self.recency)
        terms = self.terms if np.ndim(self.recency) == 0 else self._admitted(Regression(whiten, self.weights))
        blocks = {term: regress.block(self.tables[term]) for term in terms}
        usual = self._test_terms(regress, blocks, regress(self.residuals(self.effects)))
        priors = {term: found.variances for term, found in self.found.items()}
        if self.screen:
            left = whiten.innovations(self.residuals(usual), sizes**-2.0)
            if selected := self.screen.select(left, sizes**-2.0, whiten, usual):
                special, priors[selected[0]] = selected
                self.tables[special] = special.columns(self.steps)
                blocks[special] = regress.block(self.tables[special])
        if not priors:
            self.effects, self.size = Effects(), 0.0
            return
        target, ridge = regress(self.values), _Ridge(blocks, priors)
        self.effects, self.size = ridge.fit(target)
        if is_first and (cycles := [term for term in self.found if isinstance(term, Cycle)]):
            for term, slopes in zip(self.effects.terms, self.effects.coefficients, strict=True):
                target = target if term in cycles else target - blocks[term].columns @ slopes
            ages = (self.steps.positions[-1] - self.steps.positions) / max(cycle.period for cycle in cycles)
            self.recency = np.exp(-ages / ridge.memory(cycles, target, self.weights, ages.astype(int))) + _OLD_WEIGHT

    def _admitted(self, regress: Regression) -> list[Term]:
        """The terms in use, and others that pass with all values counted alike.

        Weights by recency are no precisions, so under them noise in the latest cycles would pass for a pattern.
        """
        left = regress(self.residuals(self.effects))
        return [
            term
            for term in self.terms
            if term in self.found
            or self._evidence(term, regress, regress.block(self.tables[term]), left).log_factor > term.hurdle
        ]

    def _evidence(self, term: Term, regress: Regression, block: Block, target: Floats) -> TermEvidence:
        """Whatever has happened at a point that only one cycle shows, such as an outage, would pass for a pattern.

        So such rows are evidence only for the first harmonic, which is too smooth to follow a single event.
        """
        columns, gram = block
        if (rows := self.is_repeated.get(term)) is None or rows.all():
            return evidence(gram, target @ columns, term.orders, target)
        log_factor, (variances, coefficients) = 0.0, np.zeros((2, len(term.orders)))
        if (is_wave := term.orders == 1).any():
            wave = evidence_of_columns(columns[:, is_wave], term.orders[is_wave], target)
            if wave.log_factor > _WAVE_HURDLE:
                log_factor, variances[is_wave], coefficients[is_wave] = wave
        if np.count_nonzero(rows) >= max(_FEWEST, _LEAST_REPEATED * len(rows)):
            left = regress.within(rows, target - columns @ coefficients)
            rest = evidence_of_columns(regress.within(rows, columns), term.orders, left)
            if rest.log_factor > term.hurdle and left @ left > _NEGLIGIBLE * (target @ target):
                log_factor += rest.log_factor
                variances, coefficients = variances + rest.variances, coefficients + rest.coefficients
        return TermEvidence(log_factor, variances, coefficients)

    def _test_terms(self, regress: Regression, blocks: dict[Term, Block], residuals: Floats) -> Effects:
        """Each term in turn, on what the others leave."""
        current = dict(zip(self.effects.terms, self.effects.coefficients, strict=True))
        self.found = {}
        for term, block in blocks.items():
            if term in current:
                residuals = residuals + block.columns @ current[term]
            found = self._evidence(term, regress, block, residuals)
            if found.log_factor > term.hurdle:
                self.found[term] = found
                residuals = residuals - block.columns @ found.coefficients
        return Effects(tuple(self.found), tuple(found.coefficients for found in self.found.values()))

    def with_trust(self, term: Term) -> Term:
        if not isinstance(term, Curve):
            return term
        return replace(term, trusted=float(confidence(np.array(2 * self.found[term].log_factor))))


class EffectsEstimate(NamedTuple):
    """The effects, their effective number of coefficients, and a way to the rough innovations that they leave."""

    effects: Effects
    size: float
    innovations: Callable[[], Floats]


def estimate_effects(values: Floats, steps: Steps, terms: list[Term], days: DayKeys | None = None) -> EffectsEstimate:
    """The terms that clear their hurdles, and the special days that `days` can name. Gaps are closed up."""
    observed = ~np.isnan(values)
    if observed.sum() < _FEWEST:
        return EffectsEstimate(Effects(), 0.0, lambda: values - np.nanmean(values))
    estimation = _Estimation(values[observed], steps.take(observed), terms, days)
    for finished in range(_ROUNDS - (observed.sum() >= _MANY_VALUES) if terms or days else 0):
        estimation.improve(is_first=not finished)
        if not estimation.effects.terms:
            break
    effects = estimation.effects

    def innovations() -> Floats:
        found = np.full(len(values), np.nan)
        found[observed] = estimation.whitener().innovations(estimation.residuals(effects), estimation.weights)
        return found

    return EffectsEstimate(
        replace(effects, terms=tuple(map(estimation.with_trust, effects.terms))), estimation.size, innovations
    )
