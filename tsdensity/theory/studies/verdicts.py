"""Verdicts on the theory, from a study.

An asymptotic formula is wrong at every finite n, and enough replications would reject it. So a check extrapolates the
gap between simulation and formula to a bandwidth of zero, and tests whether it vanishes there. A check passes only if
it was sharp enough to have failed.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from tsdensity._util.arrays import Floats
from tsdensity._util.checks import check_numbers, check_probability
from tsdensity._util.errors import InputError
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.theory.studies.plan import Plan
from tsdensity.theory.studies.rates import fit_line
from tsdensity.theory.studies.tables import normal_distance

SIGNIFICANCE = 0.001
_LEAST_REPLICATIONS = 100
_WIDEST_MARGIN = 0.5
"""A limit that is known no better than this could not tell a formula from its double."""
_NORMAL_ALLOWANCE, _WIDEST_DISTANCE = 0.03, 0.1


class Evidence(Protocol):
    """What a check reads from a `Study`."""

    @property
    def plan(self) -> Plan: ...
    @property
    def sizes(self) -> list[int]: ...
    @property
    def replications(self) -> int: ...
    @property
    def table(self) -> pd.DataFrame: ...
    @property
    def point_names(self) -> list[str]: ...
    @property
    def models(self) -> Mapping[str, object]: ...
    def bandwidth(self, n: int | None = None) -> Bandwidth | None: ...
    def standardised(self, n: int | None = None) -> pd.DataFrame: ...
    def correlations(self) -> pd.DataFrame: ...


class Verdict(NamedTuple):
    """One check.

    Attributes:
        result: "passed", "failed", "inconclusive" if it was too blunt to tell, or "undefined" if it could not be run.
        statistic: The gap between simulation and claim, at the point that speaks most against the claim.
        margin: The largest gap that would have passed there.
        pvalue: Corrected for the number of points, by Bonferroni's rule.
        finding: All this in words.
    """

    result: str
    statistic: float
    margin: float
    pvalue: float
    finding: str


def as_frame(verdicts: Mapping[str, Verdict]) -> pd.DataFrame:
    return pd.DataFrame(list(verdicts.values()), pd.Index(list(verdicts), name="check"))


def in_words(verdicts: pd.DataFrame) -> list[str]:
    return [f"{row.Index}: {row.result}. {row.finding}" for row in verdicts.itertuples()]


def _undefined(reason: str) -> Verdict:
    return Verdict("undefined", np.nan, np.nan, np.nan, f"It cannot be checked, because {reason}.")


def _verdict(gap: float, margin: float, pvalue: float, significance: float, is_sharp: bool, finding: str) -> Verdict:
    result = "failed" if pvalue < significance else "passed" if is_sharp else "inconclusive"
    remedy = " That is too blunt to tell: use more replications or larger n." * (result == "inconclusive")
    return Verdict(result, float(gap), float(margin), float(min(pvalue, 1)), finding + remedy)


def _by_size(study: Evidence, table: pd.DataFrame, column: str, claimed: ArrayLike | None = None) -> Floats:
    """A column, or the claim that stands in for it, with a row for each n."""
    values = table[column].to_numpy() if claimed is None else check_numbers("claimed", claimed)
    if values.shape not in ((), (len(table),)):
        raise InputError(f"claimed must be one number, or one for each of the {len(table)} rows of the table.")
    return np.broadcast_to(values, len(table)).reshape(len(study.sizes), -1)


def _obstacle(study: Evidence, significance: float, extrapolates: bool = True) -> str:
    check_probability("significance", significance)
    if len(study.models) > 1:
        raise InputError(f"The study has several models. Choose one first, as in study[{study.plan.name!r}].")
    widths = _by_size(study, study.table, "bandwidth")[:, 0]
    if np.isnan(widths).any():
        return "the model has no asymptotic theory here, or all its replications failed"
    if study.replications < _LEAST_REPLICATIONS:
        return f"it needs at least {_LEAST_REPLICATIONS} replications"
    if extrapolates and not widths[-1] < 0.95 * widths[0]:
        return "it needs two or more sample sizes, and a bandwidth that shrinks with n"
    return ""


def _vanishes(
    study: Evidence, gaps: Floats, mcse: Floats, order: int, places: list[str], subject: str, significance: float
) -> Verdict:
    """Whether gaps, a column for each place, go to zero in a line with the bandwidth to the power `order`."""
    widths = _by_size(study, study.table, "bandwidth")[:, 0]
    x = (widths / widths[0]) ** order
    limit, slope, error, _ = np.reshape([fit_line(x, *pair) for pair in zip(gaps.T, mcse.T, strict=True)], (-1, 4)).T
    count = np.count_nonzero(~np.isnan(limit))
    if not count:
        return _undefined("the theory gives no value at these points")
    # What the line would miss if the remainder went on as a geometric series.
    allowance = slope**2 * x[-1]
    margins, scores = allowance - ndtri(significance / (2 * count)) * error, (np.abs(limit) - allowance) / error
    worst, sharpest = np.nanargmax(scores), np.nanmin(margins)
    finding = (
        f"{subject} is {gaps[0, worst]:+.3f} at n = {study.sizes[0]:,} and {gaps[-1, worst]:+.3f} at "
        f"n = {study.sizes[-1]:,}, and tends to {limit[worst]:+.3f} ± {margins[worst]:.3f}, at the worst of {count}: "
        f"{places[worst]}."
    )
    pvalue = 2 * count * ndtr(-scores[worst])
    is_sharp = max(sharpest, np.nanmedian(margins)) < _WIDEST_MARGIN
    return _verdict(limit[worst], margins[worst], pvalue, significance, is_sharp, finding)


def check_bias(study: Evidence, claimed: ArrayLike | None = None, significance: float = SIGNIFICANCE) -> Verdict:
    """Lemma 1, or another claim with a bias for each row of `study.table`.

    Gaps are shares of Lemma 1's largest bias among the points, since at some points it is zero.
    """
    if reason := _obstacle(study, significance):
        return _undefined(reason)
    simulated, mcse, theory = (_by_size(study, study.table, name) for name in ("bias", "bias_mcse", "bias_theory"))
    size = np.fmax.reduce(np.where(theory != 0, np.abs(theory), np.nan), axis=1, keepdims=True)
    gaps = (simulated - _by_size(study, study.table, "bias_theory", claimed)) / size
    subject = "The simulated bias less the claimed one, as a share of the largest bias,"
    return _vanishes(study, gaps, mcse / size, 2, study.point_names, subject, significance)


def check_variance(study: Evidence, claimed: ArrayLike | None = None, significance: float = SIGNIFICANCE) -> Verdict:
    """Lemma 2, or another claim with a variance for each row of `study.table`. Gaps are logarithms of ratios."""
    if reason := _obstacle(study, significance):
        return _undefined(reason)
    simulated, mcse = (_by_size(study, study.table, name) for name in ("variance", "variance_mcse"))
    claim = _by_size(study, study.table, "variance_theory", claimed)
    simulated, claim = (np.where(values > 0, values, np.nan) for values in (simulated, claim))
    subject = "The logarithm of the simulated variance over the claimed one"
    # Unless b = c, a transition covaries with the next near y = z, which leaves a remainder of order a, not a².
    widths = study.bandwidth()
    order = 2 if widths is not None and widths.b == widths.c else 1
    return _vanishes(
        study, np.log(simulated / claim), mcse / simulated, order, study.point_names, subject, significance
    )


def check_covariance(study: Evidence, claimed: ArrayLike | None = None, significance: float = SIGNIFICANCE) -> Verdict:
    """The limiting correlation across y at one z, or another claim for each row of `study.correlations()`."""
    first, second = np.triu_indices(len(study.plan.y), 1)
    pairs, places = np.flatnonzero(study.plan.slots[first] == study.plan.slots[second]), study.point_names
    if reason := _obstacle(study, significance) or ("" if len(pairs) else "no two points share a z"):
        return _undefined(reason)
    table = study.correlations()
    gaps = _by_size(study, table, "correlation") - _by_size(study, table, "correlation_leading", claimed)
    names = [f"{places[first[pair]]} with {places[second[pair]]}" for pair in pairs]
    subject, mcse = "The simulated correlation less the claimed one", _by_size(study, table, "correlation_mcse")
    return _vanishes(study, gaps[:, pairs], mcse[:, pairs], 1, names, subject, significance)


def check_limit_law(study: Evidence, significance: float = SIGNIFICANCE) -> Verdict:
    """Theorem 3: whether `study.standardised()` is within 0.03 of N(0, 1) at the largest n, by Kolmogorov's distance.

    The p-value is the bound of Dvoretzky, Kiefer and Wolfowitz.
    """
    if reason := _obstacle(study, significance, extrapolates=False):
        return _undefined(reason)
    scores = study.standardised()
    distances, counts = scores.apply(normal_distance).to_numpy(), np.maximum(scores.count().to_numpy(), 1)
    count = np.count_nonzero(~np.isnan(distances))
    if not count:
        return _undefined("the theory gives no value at these points")
    worst = np.nanargmax((distances - _NORMAL_ALLOWANCE) * np.sqrt(counts))
    pvalue = 2 * count * np.exp(-2 * counts[worst] * max(distances[worst] - _NORMAL_ALLOWANCE, 0) ** 2)
    margin = _NORMAL_ALLOWANCE + np.sqrt(np.log(2 * count / significance) / (2 * counts[worst]))
    finding = (
        f"At n = {study.sizes[-1]:,} the standardised error has the mean {scores.iloc[:, worst].mean():+.2f} and the "
        f"s.d. {scores.iloc[:, worst].std():.2f}, and lies {distances[worst]:.3f} from N(0, 1) where {margin:.3f} "
        f"would pass, at the worst of {count}: {study.point_names[worst]}."
    )
    return _verdict(distances[worst], margin, pvalue, significance, margin < _WIDEST_DISTANCE, finding)


CHECKS: dict[str, Callable[..., Verdict]] = {
    "Lemma 1": check_bias,
    "Lemma 2": check_variance,
    "Theorem 3": check_limit_law,
    "Covariance across y": check_covariance,
}
