"""Verdicts on the theory, from a study.

An asymptotic formula is wrong at every finite n, and enough replications would reject it. So a check extrapolates the
gap between simulation and formula to a bandwidth of zero, and tests whether it vanishes there. A check passes only if
it was sharp enough to have failed. Where the smallest n is far from the limit, the gap shrinks faster than the line
and the extrapolation overshoots; so a check fails only if the gap at the largest n lies on the same side.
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
_ALIKE = 0.01
"""A claim within this share of the theory is the theory."""
_RATE_ALLOWANCE = 0.02
"""A bandwidth must shrink faster than the optimal one by this much in the exponent of n to count as undersmoothed."""
_GREATEST_BIAS = 0.25
"""In standard errors. A bias of this size moves a normal law by `_WIDEST_DISTANCE`."""
_NOT_MIXING = " The process meets neither of the paper's mixing assumptions, so the theory does not promise this."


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
        result: "passed", "failed", "inconclusive" if it was too blunt to tell, "not applicable" if the study does not
            meet the claim's condition, or "undefined" if it could not be run.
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


def _verdict(
    study: Evidence, gap: float, margin: float, pvalue: float, significance: float, is_sharp: bool, finding: str
) -> Verdict:
    result = "failed" if pvalue < significance else "passed" if is_sharp else "inconclusive"
    remedy = " That is too blunt to tell: use more replications or larger n." * (result == "inconclusive")
    remedy += _NOT_MIXING * (result != "passed" and getattr(study.plan.process, "mixing", "") is None)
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
    margins = allowance - ndtri(significance / (2 * count)) * error
    scores = np.minimum((np.abs(limit) - allowance) / error, np.sign(limit) * gaps[-1] / mcse[-1])
    worst = np.nanargmax(scores)
    finding = (
        f"{subject} is {gaps[0, worst]:+.3f} at n = {study.sizes[0]:,} and {gaps[-1, worst]:+.3f} at "
        f"n = {study.sizes[-1]:,}, and tends to {limit[worst]:+.3f} ± {margins[worst]:.3f}, at the worst of {count}: "
        f"{places[worst]}."
    )
    pvalue = 2 * count * ndtr(-scores[worst])
    is_sharp = max(np.nanmedian(margins), np.nanmedian(np.abs(gaps[-1]))) < _WIDEST_MARGIN
    return _verdict(study, limit[worst], margins[worst], pvalue, significance, is_sharp, finding)


def _unless_alike(claim: Verdict, theory: Callable[[], Verdict], claimed: ArrayLike | None, own: Floats) -> Verdict:
    """Another claim than the theory's passes only on a study that tells the two apart."""
    if claim.result != "passed" or claimed is None or np.allclose(claimed, own, rtol=_ALIKE, atol=0, equal_nan=True):
        return claim
    if theory().result == "failed":
        return claim
    return claim._replace(
        result="inconclusive", finding=f"{claim.finding} The study cannot tell this claim from the theory's."
    )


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
    verdict = _vanishes(study, gaps, mcse / size, 2, study.point_names, subject, significance)
    return _unless_alike(verdict, lambda: check_bias(study, None, significance), claimed, theory.ravel())


def check_variance(study: Evidence, claimed: ArrayLike | None = None, significance: float = SIGNIFICANCE) -> Verdict:
    """Lemma 2, or another claim with a variance for each row of `study.table`. Gaps are logarithms of ratios."""
    if reason := _obstacle(study, significance):
        return _undefined(reason)
    simulated, mcse = (_by_size(study, study.table, name) for name in ("variance", "variance_mcse"))
    claim = _by_size(study, study.table, "variance_lemma", claimed)
    simulated, claim = (np.where(values > 0, values, np.nan) for values in (simulated, claim))
    subject = "The logarithm of the simulated variance over the claimed one"
    # Unless b = c, a transition covaries with the next near y = z, which leaves a remainder of order a, not a².
    widths = study.bandwidth()
    order = 2 if widths is not None and widths.b == widths.c else 1
    gaps, own = np.log(simulated / claim), study.table["variance_lemma"].to_numpy()
    verdict = _vanishes(study, gaps, mcse / simulated, order, study.point_names, subject, significance)
    return _unless_alike(verdict, lambda: check_variance(study, None, significance), claimed, own)


def check_covariance(study: Evidence, claimed: ArrayLike | None = None, significance: float = SIGNIFICANCE) -> Verdict:
    """The refined correlation across y at one z, or another claim for each row of `study.correlations()`."""
    first, second = np.triu_indices(len(study.plan.y), 1)
    pairs, places = np.flatnonzero(study.plan.slots[first] == study.plan.slots[second]), study.point_names
    if reason := _obstacle(study, significance) or ("" if len(pairs) else "no two points share a z"):
        return _undefined(reason)
    table = study.correlations()
    gaps = _by_size(study, table, "correlation") - _by_size(study, table, "correlation_lemma", claimed)
    names = [f"{places[first[pair]]} with {places[second[pair]]}" for pair in pairs]
    subject, mcse = "The simulated correlation less the claimed one", _by_size(study, table, "correlation_mcse")
    verdict = _vanishes(study, gaps[:, pairs], mcse[:, pairs], 1, names, subject, significance)
    own = table["correlation_lemma"].to_numpy()
    return _unless_alike(verdict, lambda: check_covariance(study, None, significance), claimed, own)


def _predicted_shifts(study: Evidence) -> Floats:
    """Lemma 1's bias in standard errors, at the largest n."""
    bias, variance = (_by_size(study, study.table, name)[-1] for name in ("bias_theory", "variance_lemma"))
    return np.nan_to_num(np.abs(bias) / np.sqrt(np.where(variance > 0, variance, np.nan)))


def _unmet_condition(study: Evidence) -> str:
    """How the bandwidth falls short of leaving a bias that is negligible beside the standard error, if it does."""
    widths, shift = _by_size(study, study.table, "bandwidth")[:, 0], _predicted_shifts(study).max()
    power = study.plan.states.shape[1] + 4 + (study.plan.target == "density")
    if len(widths) > 1 and shift > 0:
        rate = np.log(widths[0] / widths[-1]) / np.log(study.sizes[-1] / study.sizes[0])
        if rate < 1 / power + _RATE_ALLOWANCE:
            return f"this one shrinks as n^(−{rate:z.2f})"
    return f"this one leaves a bias of {shift:.2f} standard errors" if shift > _GREATEST_BIAS else ""


def _near_normal(study: Evidence, significance: float, allowance: Floats) -> Verdict:
    if reason := _obstacle(study, significance, extrapolates=False):
        return _undefined(reason)
    scores = study.standardised()
    distances, counts = scores.apply(normal_distance).to_numpy(), np.maximum(scores.count().to_numpy(), 1)
    count = np.count_nonzero(~np.isnan(distances))
    if not count:
        return _undefined("the theory gives no value at these points")
    worst = np.nanargmax((distances - allowance) * np.sqrt(counts))
    pvalue = 2 * count * np.exp(-2 * counts[worst] * max(distances[worst] - allowance[worst], 0) ** 2)
    noise = np.sqrt(np.log(2 * count / significance) / (2 * counts[worst]))
    margin = allowance[worst] + noise
    finding = (
        f"At n = {study.sizes[-1]:,} the standardised error has the mean {scores.iloc[:, worst].mean():+.2f} and the "
        f"s.d. {scores.iloc[:, worst].std():.2f}, and lies {distances[worst]:.3f} from N(0, 1) where {margin:.3f} "
        f"would pass, at the worst of {count}: {study.point_names[worst]}."
    )
    is_sharp = max(_NORMAL_ALLOWANCE + noise, distances[worst]) < _WIDEST_DISTANCE
    return _verdict(study, distances[worst], margin, pvalue, significance, is_sharp, finding)


def check_limit_law(study: Evidence, significance: float = SIGNIFICANCE) -> Verdict:
    """Theorem 3: whether `study.standardised()` is near N(0, 1) at the largest n, by Kolmogorov's distance.

    It may be 0.03 away, and as far again as Lemma 1's bias at that n moves it. The p-value is the bound of Dvoretzky,
    Kiefer and Wolfowitz. The theorem is "not applicable" unless the bandwidth is narrow enough for that bias to vanish.
    """
    if reason := _obstacle(study, significance, extrapolates=False):
        return _undefined(reason)
    verdict = _near_normal(study, significance, _NORMAL_ALLOWANCE + 2 * ndtr(_predicted_shifts(study) / 2) - 1)
    if verdict.result != "undefined" and (reason := _unmet_condition(study)):
        finding = (
            f"The theorem needs a bandwidth that shrinks faster than the optimal one, so that the bias vanishes, and "
            f"{reason}. To check it, study bandwidth=PowerLaw(rate=1/4)."
        )
        return Verdict("not applicable", verdict.statistic, np.nan, np.nan, finding)
    if verdict.result == "failed" and len(study.sizes) > 1:
        first, last = (study.standardised(n).apply(normal_distance).max() for n in (study.sizes[0], study.sizes[-1]))
        if last < first - _NORMAL_ALLOWANCE:
            remark = f" It lay {first:.3f} away at n = {study.sizes[0]:,} and is still approaching: use a larger n."
            return verdict._replace(result="inconclusive", finding=verdict.finding + remark)
    return verdict


def check_unbiased_limit(study: Evidence, significance: float = SIGNIFICANCE) -> Verdict:
    """Theorem 3's conclusion, with no regard to its condition. Where that is not met, it cannot pass."""
    verdict = _near_normal(study, significance, np.full(len(study.point_names), _NORMAL_ALLOWANCE))
    if verdict.result != "passed" or not _unmet_condition(study):
        return verdict
    return verdict._replace(result="inconclusive", finding=f"{verdict.finding} The bias is too small to show here.")


CHECKS: dict[str, Callable[..., Verdict]] = {
    "Lemma 1": check_bias,
    "Lemma 2": check_variance,
    "Theorem 3": check_limit_law,
    "Covariance across y": check_covariance,
}
