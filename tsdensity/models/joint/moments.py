"""Second moments of many series: with values missing, and with few rows for their number."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import isotonic_regression

from tsdensity._util.arrays import Floats, Ints

_LEAST_EIGENVALUE = 1e-9
"""Below this a direction is one in which the series never move, as when two are the same."""

_EM_STEPS, _FOLDS = 30, 10

_PRIOR_ROWS = 0.2
"""For each series, this many rows of independent values join the data that missing ones are predicted from."""

_TAIL_FREEDOM = 6
"""A missing value is drawn as from a Student t with these degrees of freedom, so it is wild when the others are."""

_IMPUTATION_SEED = 1987


def power(matrix: Floats, exponent: float) -> Floats:
    """Of a symmetric matrix. Unlike a Cholesky factor, its root does not depend on the order of the series."""
    values, vectors = np.linalg.eigh(matrix)
    is_kept = values > _LEAST_EIGENVALUE
    return (vectors[:, is_kept] * values[is_kept] ** exponent) @ vectors[:, is_kept].T


def as_correlation(moments: Floats) -> Floats:
    scales = np.sqrt(np.diag(moments))
    return moments / np.outer(scales, scales)


def _patterns(scores: Floats) -> list[tuple[Ints, Ints]]:
    """The rows that lack the same columns, and those columns."""
    is_missing = np.isnan(scores)
    rows = dict[bytes, list[int]]()
    for row in np.flatnonzero(is_missing.any(axis=1)).tolist():
        rows.setdefault(is_missing[row].tobytes(), []).append(row)
    return [(np.array(same), np.flatnonzero(is_missing[same[0]])) for same in rows.values()]


def _expect(filled: Floats, patterns: list[tuple[Ints, Ints]], precision: Floats) -> Iterator[Floats]:
    """Put the conditional means in place of the zeros in `filled`, and give each pattern's conditional covariance."""
    pulls = filled @ precision
    for rows, columns in patterns:
        covariance = np.linalg.inv(precision[columns[:, None], columns])
        filled[rows[:, None], columns] = -pulls[rows[:, None], columns] @ covariance
        yield covariance


def estimate_precision(scores: Floats) -> Floats:
    """The inverse of the second moments of rows with NaN, by EM (Dempster, Laird and Rubin, 1977).

    So a series that starts late learns from the longer ones how it would have moved (Stambaugh, 1997).
    """
    (count, width) = scores.shape
    patterns = _patterns(scores)
    known = np.nan_to_num(scores)
    is_known = 1.0 * ~np.isnan(scores)
    prior = _PRIOR_ROWS * width
    # EM is slow where much is missing, so it starts from each pair's own rows.
    pairwise = (known.T @ known + prior * np.eye(width)) / (is_known.T @ is_known + prior)
    values, vectors = np.linalg.eigh(pairwise)
    moments = (vectors * np.maximum(np.abs(values), prior / (count + prior))) @ vectors.T
    for _ in range(_EM_STEPS if patterns else 0):
        filled = known.copy()
        sums = prior * np.eye(width)
        for (rows, columns), covariance in zip(
            patterns, _expect(filled, patterns, np.linalg.inv(moments)), strict=True
        ):
            sums[columns[:, None], columns] += len(rows) * covariance
        moments = (filled.T @ filled + sums) / (count + prior)
    return np.linalg.inv(moments)


def imputed(scores: Floats, precision: Floats, first: int) -> Floats:
    """With each NaN drawn given the rest of its row. The draw depends on the row's number, counted from `first`."""
    filled = np.nan_to_num(scores)
    patterns = _patterns(scores)
    for (rows, columns), covariance in zip(patterns, _expect(filled, patterns, precision), strict=True):
        distances = ((filled[rows] @ precision) * filled[rows]).sum(axis=1, keepdims=True)
        sizes = np.sqrt((_TAIL_FREEDOM + distances) / (_TAIL_FREEDOM + scores.shape[1] - len(columns)))
        noise = [np.random.default_rng([_IMPUTATION_SEED, first + row]).standard_normal(len(columns)) for row in rows]
        filled[rows[:, None], columns] += sizes * (np.array(noise) @ power(covariance, 0.5))
    return filled


def shrunk(scores: Floats) -> Floats:
    """Second moments whose eigenvalues are the variances along the eigenvectors in rows that did not shape them.

    This is nonlinear shrinkage by cross-validation (Abadir, Distaso and Žikeš, 2014). It changes little where rows
    far outnumber series, and unlike shrinking towards a fixed matrix it leaves a tight hedge tight.
    """
    sums = scores.T @ scores
    variances = np.zeros(scores.shape[1])
    for fold in range(_FOLDS):
        held = scores[fold::_FOLDS]
        variances += ((held @ np.linalg.eigh(sums - held.T @ held)[1]) ** 2).sum(axis=0)
    vectors = np.linalg.eigh(sums)[1]
    moments = (vectors * isotonic_regression(variances).x) @ vectors.T
    scales = np.sqrt(np.diag(sums) / len(scores))
    return as_correlation(moments) * np.outer(scales, scales)
