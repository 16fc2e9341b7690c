"""Estimating effects: a ridge regression with ARIMA errors, whose shrinkage the data choose."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity.models.effects.screening import Screen
from tsdensity.models.effects.special_days import DayKeys
from tsdensity.models.effects.terms import Curve, Cycle, Effects, Steps, Term
from tsdensity.models.effects.whitening import Whitener, local_sizes, student_weights
from tsdensity.models.regressors import confidence

_ROUNDS = 3
_MOST_LAGS, _ROWS_A_LAG = 8, 25
_SMOOTHNESS = (0, 1.5, 3, 6)
"""A coefficient's prior variance falls as its order to one of these powers."""

_SIGNAL_TO_NOISE = 2.0 ** np.arange(-3, 30, 0.5)
"""The prior variances that are tried, over the sampling variance of the best determined combination."""

_MEMORY, _OLD_WEIGHT = 5, 0.02
"""Patterns drift, so a value's weight falls by a factor of e over so many of the longest cycle, down to this floor."""

_FEWEST = 6
"""Under so many values nothing is estimated."""


class Estimate(NamedTuple):
    """The effects, their effective number of coefficients, and the rough innovations that they leave, NaN at gaps."""

    effects: Effects
    size: float
    innovations: Floats


class Evidence(NamedTuple):
    """A term's log Bayes factor, and its coefficients' prior variances over the errors' and posterior means."""

    log_factor: float
    variances: Floats
    coefficients: Floats


class Regression:
    """Whitened, weighted columns with the constant and the trend projected out."""

    def __init__(self, whiten: Whitener, weights: Floats) -> None:
        self._whiten, self._roots = whiten, np.sqrt(weights)[:, None]
        self._basis = np.linalg.qr(whiten.nuisance(len(weights)) * self._roots)[0]

    def __call__(self, table: Floats) -> Floats:
        table = self._whiten(table) * self._roots
        return table - self._basis @ (self._basis.T @ table)


def evidence(columns: Floats, orders: Floats, target: Floats) -> Evidence:
    """At the prior βⱼ ~ N(0, τ²σ² orderⱼ^(−s)) that maximises the marginal likelihood (MacKay, 1992)."""
    gram, products, total = columns.T @ columns, target @ columns, target @ target + 1e-300
    best = Evidence(-np.inf, 0 * orders, 0 * orders)
    for power in _SMOOTHNESS if np.ptp(orders) else (0,):
        scales = orders ** (-power / 2)
        values, vectors = np.linalg.eigh(gram * np.outer(scales, scales))
        values, rotated = np.maximum(values, 0), (scales * products) @ vectors
        priors = _SIGNAL_TO_NOISE[:, None] / (values[-1] + 1e-12)
        gains = priors / (1 + priors * values)
        left = np.maximum(1 - gains @ rotated**2 / total, 1e-12)
        factors = -(len(target) - 2) / 2 * np.log(left) - np.log1p(priors * values).sum(axis=1) / 2
        if factors.max() > best.log_factor:
            place = factors.argmax()
            best = Evidence(factors[place], priors[place] * scales**2, scales * (vectors @ (gains[place] * rotated)))
    return best


def rough_regression(values: Floats) -> Regression:
    """For values whose effects are still unknown. A longer autoregression could mimic a season, and hide it."""
    weights = local_sizes(np.diff(values, prepend=values[1])) ** -2.0
    return Regression(Whitener.of(values, weights, 1), weights)


def estimate_effects(values: Floats, steps: Steps, terms: list[Term], days: DayKeys | None = None) -> Estimate:
    """The terms that clear their hurdles. Whitening, weights and coefficients are found in turn; gaps are closed up."""
    observed, innovations = ~np.isnan(values), np.full(len(values), np.nan)
    values, steps = values[observed], steps.take(observed)
    effects, size, fitted = Effects(), 0.0, np.zeros(len(values))
    if len(values) < _FEWEST:
        innovations[observed] = values - values.mean()
        return Estimate(effects, size, innovations)
    tables, screen = {term: term.columns(steps) for term in terms}, days and Screen(days, steps)
    weights = local_sizes(np.diff(values, prepend=values[1])) ** -2.0
    max_order = max(min(_MOST_LAGS, len(values) // _ROWS_A_LAG), 1)
    longest = max((term.period for term in terms if isinstance(term, Cycle)), default=np.inf)
    recency = np.exp((steps.positions - steps.positions[-1]) / (_MEMORY * longest)) + _OLD_WEIGHT
    for finished in range(_ROUNDS + 1):
        # At first the whitening is a plain AR(1): a moving level would follow a slow season, and hide it.
        whiten = (
            Whitener.of(values - fitted, weights, max_order) if finished else Whitener.of(values, weights, 1, (1.0,))
        )
        errors = whiten.innovations(values - fitted, weights)
        if finished == _ROUNDS or (finished and not effects.terms):
            break
        sizes = local_sizes(errors)
        # At first an outlier may be a special day or a seasonal peak, so it keeps its weight.
        weights = sizes**-2.0 * (student_weights(errors / sizes) if finished else 1)
        regress = Regression(whiten, weights * (recency if finished else 1))
        columns = {term: regress(tables[term]) for term in terms}
        target = regress(values[:, None])[:, 0]
        current = dict(zip(effects.terms, effects.coefficients, strict=True))
        residuals, kept = regress((values - fitted)[:, None])[:, 0], dict[Term, Evidence]()
        for term in terms:
            residuals += columns[term] @ current[term] if term in current else 0
            found = evidence(columns[term], term.orders, residuals)
            if found.log_factor > term.hurdle:
                kept[term], residuals = found, residuals - columns[term] @ found.coefficients
        priors = {term: found.variances for term, found in kept.items()}
        if screen:
            usual = Effects(tuple(kept), tuple(found.coefficients for found in kept.values()))
            left = values - sum(tables[term] @ found.coefficients for term, found in kept.items())
            if special := screen.select(whiten.innovations(left, sizes**-2.0), sizes**-2.0, whiten, usual):
                tables[special[0]] = special[0].columns(steps)
                columns[special[0]], priors[special[0]] = regress(tables[special[0]]), special[1]
        effects, size = _ridge(columns, priors, target)
        fitted = sum(
            (tables[t] @ slopes for t, slopes in zip(effects.terms, effects.coefficients, strict=True)), 0 * values
        )
    innovations[observed] = errors
    trusting = [
        replace(t, trusted=float(confidence(2 * kept[t].log_factor))) if isinstance(t, Curve) else t
        for t in effects.terms
    ]
    return Estimate(Effects(tuple(trusting), effects.coefficients), size, innovations)


def _ridge(columns: dict[Term, Floats], priors: dict[Term, Floats], target: Floats) -> tuple[Effects, float]:
    """All terms together, and the trace of the hat matrix."""
    if not priors:
        return Effects(), 0.0
    scales = np.sqrt(np.concatenate(list(priors.values())))
    design = np.hstack([columns[term] for term in priors]) * scales
    inverse = np.linalg.inv(design.T @ design + np.eye(len(scales)))
    slopes = np.split(scales * (inverse @ (target @ design)), np.cumsum([len(prior) for prior in priors.values()])[:-1])
    return Effects(tuple(priors), tuple(slopes)), float(len(scales) - np.trace(inverse))
