"""A test of the Markov property, and the choice of lag order that it gives."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import scipy
from numpy.polynomial.legendre import legvander

from tsdensity._util.arrays import Floats, Seed, chunks
from tsdensity._util.checks import MAX_LAGS, MAX_PATHS, check_cells, check_count, check_probability
from tsdensity._util.errors import InputError
from tsdensity._util.summary import Summary
from tsdensity.evaluation.resampled import BootstrapTest, bootstrap_pvalues
from tsdensity.kde.inference.uncertainty import as_seed
from tsdensity.kde.transitions import Transitions, lagged, normal_scores
from tsdensity.series.history import as_history

_FEATURES = ("location", "spread", "skewness")
"""What the Legendre polynomials of degree 1 to 3 in a residual's rank respond to."""
_FURTHER = 5
"""How many lags beyond the state are looked at."""
_KNOTS_AT_A_THOUSAND, _KNOT_RATE = 8, 0.3
"""The splines' pieces for one lag. They must grow in number fast enough for two regressions' errors to be o(n^−½)."""
_ROWS_A_TERM = 6
_MOST_CROSSED = 4
_ROUNDING = 1e-9


def _basis(states: Floats) -> Floats:
    """Orthonormal columns that span quadratic splines in each lag, and products of pairs among the latest lags."""
    n, q = states.shape
    pieces = max(round(_KNOTS_AT_A_THOUSAND * (n / 1000) ** _KNOT_RATE / np.sqrt(q)), 1)
    columns = [np.ones((n, 1))]
    for column in states.T:
        knots = np.unique(np.quantile(column, np.linspace(0, 1, pieces + 1)))
        if len(knots) > 1:
            columns.append(scipy.interpolate.BSpline.design_matrix(column, np.pad(knots, 2, "edge"), 2).toarray())
    for first, second in combinations(states.T[:_MOST_CROSSED], 2):
        columns.append(np.column_stack([first * second, np.abs(first) * np.abs(second), np.abs(first - second)]))
    vectors, sizes, _ = np.linalg.svd(np.hstack(columns), full_matrices=False)
    return vectors[:, sizes > _ROUNDING * sizes[0]]


def _unexplained(values: Floats, basis: Floats) -> Floats:
    return values - basis @ (basis.T @ values)


def _features(values: Floats, basis: Floats) -> Floats:
    """Bounded functions of what the state leaves unexplained of the values' mean, with a column for each."""
    ranks = scipy.stats.rankdata(_unexplained(values, basis).round(9))
    return legvander(2 * ranks / (len(values) + 1) - 1, len(_FEATURES))[:, 1:]


def _products(pairs: Transitions, lags: int) -> Floats:
    """Terms whose mean is zero given the past if the series is Markov, as (n, feature of the future, all else)."""
    states, earlier = pairs.z[:, :lags], pairs.z[:, lags:]
    basis = _basis(states)
    if len(pairs) < _ROWS_A_TERM * basis.shape[1]:
        raise InputError(f"{len(pairs)} transitions are too few to test {lags} lag(s). Give a longer series, or fewer.")
    future = _unexplained(_features(pairs.y, basis), basis)
    by_lag = [_features(column, basis) for column in earlier.T]
    # An earlier value may matter only together with the present one, as in a bilinear model.
    past = np.hstack(
        [by_lag[0], by_lag[1][:, :2], np.mean(by_lag, axis=0)[:, :2], by_lag[0][:, :1] * np.tanh(states[:, :1])]
    )
    return future[:, :, None] * _unexplained(past, basis)[:, None]


def _test(scores: Floats, lags: int, draws: int, seed: int) -> BootstrapTest:
    pairs = Transitions.complete(scores[1:], lagged(scores, tuple(range(1, lags + _FURTHER + 1)))[:-1])
    if len(pairs) < 5 * _ROWS_A_TERM:
        raise InputError(
            f"The series gives {len(pairs)} complete run(s) of values, too few to test. Give a longer one."
        )
    check_cells("The table of features", len(pairs), 50 * lags)
    products = _products(pairs, lags).reshape(len(pairs), -1)
    sizes = np.linalg.norm(products, axis=0)
    products /= np.where(sizes > _ROUNDING * len(pairs), sizes, np.inf)
    rng = np.random.default_rng(seed)
    signs = (2.0 * rng.integers(2, size=(part.stop - part.start, len(pairs))) - 1 for part in chunks(draws, len(pairs)))
    resampled = np.abs(np.vstack([rows @ products for rows in signs]))
    observed = np.abs(products.sum(axis=0)).reshape(len(_FEATURES), -1).max(axis=1)
    parts = pd.DataFrame(
        {"statistic": observed, "pvalue": bootstrap_pvalues(observed, resampled)},
        pd.Index(_FEATURES, name="The next value's"),
    )
    hypothesis = f"Given the latest {lags} value(s), earlier ones tell nothing more"
    return BootstrapTest("Test of the Markov property", hypothesis, parts, len(pairs), draws)


def _scores(x: Any, freq: Any) -> Floats:
    values = as_history(x, None, freq).values
    if np.nanmin(values) == np.nanmax(values):
        raise InputError("The series is constant, so there is nothing to test. Check that the right column was chosen.")
    return normal_scores(values)


def markov_test(x: Any, lags: int = 1, *, draws: int = 999, rng: Seed = 0, freq: Any = None) -> BootstrapTest:
    """Test that the next value Y is independent of earlier values W, given the state Z of the latest `lags` values.

    If it is, then E[(φ(Y) − E[φ(Y)|Z]) (ψ(W) − E[ψ(W)|Z])] = 0 for all φ and ψ. The statistic is the largest of these
    generalised covariances (Shah and Peters, 2020), each over its standard error, for the location, spread and skewness
    of Y and of the five values before the state. The conditional means are spline regressions; an error in one matters
    only through its product with the other's. The terms are martingale differences, so the p-value comes from giving
    them random signs. Only ranks are used, so outliers and monotone transformations change nothing.

    Args:
        x: A stationary series, as `Model.fit` takes it. Runs with a gap are left out.
        lags: The order of the Markov chain under test.
        draws: The number of bootstrap samples.
        rng: Seeds them.
        freq: The calendar, where it cannot be read from the index.

    Examples:
        >>> import tsdensity as tsd
        >>> x = tsd.processes.AR([0.4, 0.3]).simulate(1000, rng=0)
        >>> markov_test(x, lags=1).pvalue, markov_test(x, lags=2).pvalue > 0.05
        (0.001, True)
    """
    check_count("draws", draws, MAX_PATHS, least=19)
    return _test(_scores(x, freq), check_count("lags", lags, MAX_LAGS), draws, as_seed(rng))


@dataclass(frozen=True, eq=False, repr=False)
class MarkovOrder:
    """`order` is the fewest lags that `markov_test` accepts, or None. `table` has the test of each order tried."""

    order: int | None
    table: pd.DataFrame

    def summary(self) -> Summary:
        """The order and the tests."""
        order = self.order or f"above {self.table.index[-1]}, or the series is not Markov"
        return Summary("Markov order", {"Order": str(order)}, [self.table.round(3)])

    def __repr__(self) -> str:
        return self.summary().as_text()

    def _repr_html_(self) -> str:
        return self.summary().as_html()


def markov_order(
    x: Any, max_lags: int = 6, significance: float = 0.05, *, draws: int = 999, rng: Seed = 0, freq: Any = None
) -> MarkovOrder:
    """The number of lags for `TransitionDensity`: the first of 1, 2, … at which `markov_test` does not reject.

    It exceeds the true order with a probability of at most about `significance`. The other arguments are the test's.

    Examples:
        >>> import tsdensity as tsd
        >>> markov_order(tsd.processes.AR([0.4, 0.3]).simulate(1000, rng=0)).order
        2
    """
    level, scores, seed = float(check_probability("significance", significance)), _scores(x, freq), as_seed(rng)
    if (check_count("draws", draws, MAX_PATHS, least=19) + 1) * level < 1:
        raise InputError(f"With {draws:,} draws no p-value can reach {level:g}. Ask for more draws.")
    rows, order = {}, None
    for lags in range(1, check_count("max_lags", max_lags, MAX_LAGS) + 1):
        test = _test(scores, lags, draws, seed)
        rows[lags] = test.statistic, test.pvalue
        if test.pvalue > level:
            order = lags
            break
    return MarkovOrder(order, pd.DataFrame(rows.values(), pd.Index(rows, name="lags"), ["statistic", "pvalue"]))
