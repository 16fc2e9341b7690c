"""Estimating effects: a ridge regression with ARIMA errors, whose shrinkage the data choose."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from tsdensity._util.arrays import Bools, Floats, Ints
from tsdensity.models.effects.regressors import confidence
from tsdensity.models.effects.screening import Screen
from tsdensity.models.effects.special_days import DayKeys
from tsdensity.models.effects.terms import Curve, Cycle, Effects, Steps, Term
from tsdensity.models.effects.whitening import Whitener, local_sizes, student_weights, weights_from_changes

_ROUNDS, _MANY_VALUES = 3, 1000
"""Weights and coefficients are found in turn for three rounds. From this many values on, the last round is skipped:
it changes little."""

_MOST_LAGS, _ROWS_A_LAG = 8, 25
_SMOOTHNESS = (0, 1.5, 3, 6)
"""A coefficient's prior variance falls as its order to one of these powers."""

_SIGNAL_TO_NOISE = 2.0 ** np.arange(-3, 30, 0.5)
"""The prior variances that are tried, over the sampling variance of the best determined combination."""

_MEMORIES, _OLD_WEIGHT = (5, 3, 15, np.inf), 0.02
"""Patterns drift, so a value's weight falls by a factor of e over one of these numbers of cycles, down to a floor."""

_USUAL_MEMORY_GAIN = 0.97
"""The first memory stays unless another predicts the cycles with less than this share of its squared error."""

_WAVE_HURDLE = 3.0
"""The log Bayes factor that a cycle's first harmonic needs on its own. A year of a random walk can look like one."""

_LEAST_REPEATED = 0.6
"""The whole pattern is tried where this share of the rows is repeated, as after about one and a half cycles."""

_NEGLIGIBLE = 1e-9
"""Rows that hold this share of the squares are constant but for rounding errors."""

_FEWEST = 6
"""Under this many values nothing is estimated."""


class EffectsEstimate(NamedTuple):
    """The effects, their effective number of coefficients, and the rough innovations that they leave, NaN at gaps."""

    effects: Effects
    size: float
    innovations: Floats


class TermEvidence(NamedTuple):
    """A term's log Bayes factor, and its coefficients' prior variances over the errors' and posterior means."""

    log_factor: float
    variances: Floats
    coefficients: Floats


class Regression:
    """Whitened, weighted columns with the constant and the trend projected out."""

    def __init__(self, whiten: Whitener, weights: Floats) -> None:
        self._whiten = whiten
        self._roots = np.sqrt(weights)[:, None]
        self._basis = np.linalg.qr(whiten.nuisance(len(weights)) * self._roots)[0]

    def __call__(self, table: Floats) -> Floats:
        table = self._whiten(table)
        table *= self._roots
        table -= self._basis @ (self._basis.T @ table)
        return table

    def within(self, rows: Bools, table: Floats) -> Floats:
        """Some rows of such a table, with the constant and the trend fitted to them alone."""
        basis = np.linalg.qr(self._basis[rows])[0]
        return table[rows] - basis @ (basis.T @ table[rows])


def evidence(columns: Floats, orders: Floats, target: Floats) -> TermEvidence:
    """At the prior βⱼ ~ N(0, τ²σ² orderⱼ^(−s)) that maximises the marginal likelihood (MacKay, 1992)."""
    scales = orders ** (-np.array(_SMOOTHNESS if np.ptp(orders) else (0,))[:, None] / 2)
    values, vectors = np.linalg.eigh(columns.T @ columns * scales[:, None] * scales[..., None])
    # The axes are the powers, the priors and the eigenvalues.
    values = np.maximum(values, 0)[:, None]
    rotated = (scales * (target @ columns))[:, None] @ vectors
    priors = _SIGNAL_TO_NOISE[:, None] / (values[..., -1:] + 1e-12)
    inflations = 1 + priors * values
    shrunk = rotated * priors / inflations
    left = np.maximum(1 - np.vecdot(shrunk, rotated) / (target @ target + 1e-300), 1e-12)
    factors = -(len(target) - 2) / 2 * np.log(left) - np.log(inflations).sum(axis=2) / 2
    power, _ = best = divmod(int(factors.argmax()), len(_SIGNAL_TO_NOISE))
    return TermEvidence(
        factors[best], priors[best] * scales[power] ** 2, scales[power] * (vectors[power] @ shrunk[best])
    )


def _memory(design: Floats, target: Floats, ages: Ints) -> float:
    """The memory under which each whole cycle's own pattern is best predicted from those before it."""
    starts = np.flatnonzero(np.diff(ages, prepend=-1))
    if len(starts) < min(_MEMORIES):
        return _MEMORIES[0]
    root = np.linalg.cholesky(design.T @ design + np.eye(design.shape[1]))
    patterns = solve_triangular(root, np.add.reduceat(design * target[:, None], starts).T, lower=True).T[1:]
    sizes = np.add.reduceat(np.vecdot(design, design), starts)[1:, None]
    errors = []
    for memory in _MEMORIES:
        # Whitening a running sum undoes the sum, and leaves the exponential weights.
        discount = Whitener(float(np.exp(-1 / memory)), np.ones(1))
        totals, weights = (discount(each.cumsum(axis=0))[:-1] for each in (patterns, sizes))
        errors.append(np.sum((patterns[1:] - sizes[1:] * totals / weights) ** 2 / sizes[1:]))
    errors[0] *= _USUAL_MEMORY_GAIN
    return _MEMORIES[int(np.argmin(errors))]


class _Estimation:
    """Whitening, weights and coefficients, which are found in turn, on values with no gaps."""

    def __init__(self, values: Floats, steps: Steps, terms: list[Term], days: DayKeys | None) -> None:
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
        columns = {term: regress(self.tables[term]) for term in terms}
        usual = self._test_terms(regress, columns, regress(self.residuals(self.effects)[:, None])[:, 0])
        priors = {term: found.variances for term, found in self.found.items()}
        if self.screen:
            left = whiten.innovations(self.residuals(usual), sizes**-2.0)
            if selected := self.screen.select(left, sizes**-2.0, whiten, usual):
                special, priors[selected[0]] = selected
                self.tables[special] = special.columns(self.steps)
                columns[special] = regress(self.tables[special])
        target = regress(self.values[:, None])[:, 0]
        self.effects, self.size = _ridge(columns, priors, target)
        if is_first and (cycles := [term for term in self.found if isinstance(term, Cycle)]):
            design = np.hstack([columns[cycle] * np.sqrt(priors[cycle]) for cycle in cycles])
            others = (
                term
                for term in zip(self.effects.terms, self.effects.coefficients, strict=True)
                if term[0] not in cycles
            )
            ages = (self.steps.positions[-1] - self.steps.positions) / max(cycle.period for cycle in cycles)
            memory = _memory(design, target - sum(columns[term] @ slopes for term, slopes in others), ages.astype(int))
            self.recency = np.exp(-ages / memory) + _OLD_WEIGHT

    def _admitted(self, regress: Regression) -> list[Term]:
        """The terms in use, and others that pass with all values counted alike.

        Weights by recency are no precisions, so under them noise in the latest cycles would pass for a pattern.
        """
        left = regress(self.residuals(self.effects)[:, None])[:, 0]
        return [
            term
            for term in self.terms
            if term in self.found
            or self._evidence(term, regress, regress(self.tables[term]), left).log_factor > term.hurdle
        ]

    def _evidence(self, term: Term, regress: Regression, columns: Floats, target: Floats) -> TermEvidence:
        """Whatever has happened at a point that only one cycle shows, such as an outage, would pass for a pattern.

        So such rows are evidence only for the first harmonic, which is too smooth to follow a single event.
        """
        if (rows := self.is_repeated.get(term)) is None or rows.all():
            return evidence(columns, term.orders, target)
        log_factor, (variances, coefficients) = 0.0, np.zeros((2, len(term.orders)))
        if (is_wave := term.orders == 1).any():
            wave = evidence(columns[:, is_wave], term.orders[is_wave], target)
            if wave.log_factor > _WAVE_HURDLE:
                log_factor, variances[is_wave], coefficients[is_wave] = wave
        if np.count_nonzero(rows) >= max(_FEWEST, _LEAST_REPEATED * len(rows)):
            left = regress.within(rows, target - columns @ coefficients)
            rest = evidence(regress.within(rows, columns), term.orders, left)
            if rest.log_factor > term.hurdle and left @ left > _NEGLIGIBLE * (target @ target):
                log_factor += rest.log_factor
                variances, coefficients = variances + rest.variances, coefficients + rest.coefficients
        return TermEvidence(log_factor, variances, coefficients)

    def _test_terms(self, regress: Regression, columns: dict[Term, Floats], residuals: Floats) -> Effects:
        """Each term in turn, on what the others leave."""
        current = dict(zip(self.effects.terms, self.effects.coefficients, strict=True))
        self.found = {}
        for term in columns:
            if term in current:
                residuals = residuals + columns[term] @ current[term]
            found = self._evidence(term, regress, columns[term], residuals)
            if found.log_factor > term.hurdle:
                self.found[term] = found
                residuals = residuals - columns[term] @ found.coefficients
        return Effects(tuple(self.found), tuple(found.coefficients for found in self.found.values()))

    def with_trust(self, term: Term) -> Term:
        if not isinstance(term, Curve):
            return term
        return replace(term, trusted=float(confidence(np.array(2 * self.found[term].log_factor))))


def estimate_effects(values: Floats, steps: Steps, terms: list[Term], days: DayKeys | None = None) -> EffectsEstimate:
    """The terms that clear their hurdles, and the special days that `days` can name. Gaps are closed up."""
    observed = ~np.isnan(values)
    if observed.sum() < _FEWEST:
        return EffectsEstimate(Effects(), 0.0, values - np.nanmean(values))
    estimation = _Estimation(values[observed], steps.take(observed), terms, days)
    for finished in range(_ROUNDS - (observed.sum() >= _MANY_VALUES) if terms or days else 0):
        estimation.improve(is_first=not finished)
        if not estimation.effects.terms:
            break
    effects = estimation.effects
    innovations = np.full(len(values), np.nan)
    innovations[observed] = estimation.whitener().innovations(estimation.residuals(effects), estimation.weights)
    return EffectsEstimate(
        replace(effects, terms=tuple(map(estimation.with_trust, effects.terms))), estimation.size, innovations
    )


def _ridge(columns: dict[Term, Floats], priors: dict[Term, Floats], target: Floats) -> tuple[Effects, float]:
    """All terms together, and the trace of the hat matrix."""
    if not priors:
        return Effects(), 0.0
    scales = np.sqrt(np.concatenate(list(priors.values())))
    design = np.hstack([columns[term] for term in priors])
    inverse = np.linalg.inv(design.T @ design * np.outer(scales, scales) + np.eye(len(scales)))
    ends = np.cumsum([len(prior) for prior in priors.values()])
    slopes = np.split(scales * (inverse @ (scales * (target @ design))), ends[:-1])
    return Effects(tuple(priors), tuple(slopes)), float(len(scales) - np.trace(inverse))
