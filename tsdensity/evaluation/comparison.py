"""Which forecaster did best, and whether by more than chance."""

import math
from collections.abc import Hashable, Mapping
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtr

from tsdensity._util.arrays import Bools, Floats
from tsdensity._util.checks import MAX_HORIZON, check_count, look_up
from tsdensity._util.errors import InputError
from tsdensity.evaluation.arguments import aligned, check_level
from tsdensity.evaluation.confidence_set import FEWEST_FORECASTS, model_confidence_set
from tsdensity.evaluation.losses import RANKED, UNDEFINED
from tsdensity.evaluation.outcomes import Outcome, overlap, undefined
from tsdensity.evaluation.record import Backtest
from tsdensity.evaluation.verdicts import percent, show_pvalue, shown_tests

_ATOMS = "some models give a probability to outcomes that others give a density, so their log scores are not alike"


def diebold_mariano(losses: ArrayLike, others: ArrayLike, horizon: int = 1) -> Outcome:
    """Diebold and Mariano's (1995) two-sided test of equal mean loss. The statistic is positive if `losses` is worse.

    The statistic is the mean difference over its Newey-West standard error. The Bartlett window has the width
    M = max(1.3√n, 4(h − 1)), which spans the overlap of h-step forecasts. So wide a window is biased and noisy, so the
    variance is divided by 1 − M/n + (M/n)²/3 and the p-value is from Student's t with 1.5n/M degrees of freedom.

    Examples:
        >>> errors = np.random.default_rng(0).standard_normal(400)
        >>> diebold_mariano((errors + 0.5) ** 2, errors**2).pvalue < 0.01
        True
    """
    from statsmodels.stats.sandwich_covariance import S_hac_simple

    first, second = aligned(losses=losses, others=others)
    differences, count = first - second, len(first)
    if count < FEWEST_FORECASTS * check_count("horizon", horizon, MAX_HORIZON):
        return undefined(f"it needs {FEWEST_FORECASTS} forecasts that do not overlap")
    if np.ptp(differences) <= 1e-10 * max(np.abs(first).max(), np.abs(second).max()):
        return undefined("the difference in loss never varies")
    differences /= np.abs(differences).max()
    width = int(max(1.3 * np.sqrt(count), 4 * (horizon - 1)))
    share = width / count
    variance = S_hac_simple(differences - differences.mean(), nlags=width - 1).item() / (1 - share + share**2 / 3)
    statistic = float(differences.sum() / np.sqrt(variance))
    return Outcome(statistic, float(2 * stdtr(1.5 / share, -abs(statistic))))


def _shared_rows(backtests: Mapping[Any, Backtest]) -> list[Bools]:
    """For each backtest, which of its targets all the others have."""
    if (
        not isinstance(backtests, Mapping)
        or not backtests
        or not all(isinstance(b, Backtest) for b in backtests.values())
    ):
        raise InputError('compare takes backtests by name, as in compare({"kernel": first, "ar": second}).')
    records = list(backtests.values())
    if len({(record.horizon, record.schedule.cumulative and record.horizon > 1) for record in records}) > 1:
        raise InputError("The backtests differ in horizon or in cumulative. Run them with the same settings.")
    if len({record.is_over_steps for record in records}) > 1:
        raise InputError("Only some of the backtests are over all steps. Call over_all_steps() on each.")
    targets = reduce(lambda left, right: left[left.isin(right)], (record.observed.index for record in records))
    if targets.empty:
        raise InputError("The backtests have no target in common. Run them on the same series and dates.")
    shared = [record.observed.index.isin(targets) for record in records]
    outcomes = [record.observed.to_numpy()[rows] for record, rows in zip(records, shared, strict=True)]
    if len(set(map(len, outcomes))) > 1 or np.ptp(outcomes, axis=0).max() > 1e-9 * np.abs(outcomes).max():
        raise InputError("The backtests saw different values on the same dates. Run them on the same series.")
    return shared


def _against(losses: Floats, others: Floats, horizon: int) -> Outcome:
    if not (np.isfinite(losses).all() and np.isfinite(others).all()):
        return undefined("a loss is infinite")
    return diebold_mariano(losses, others, horizon)


def compare(
    backtests: Mapping[Any, Backtest],
    score: str = "crps",
    reference: Hashable = None,
    level: ArrayLike = 0.01,
    coverage: float = 0.9,
    significance: float = 0.1,
) -> pd.DataFrame:
    """Rank backtests of one series on the targets that they share, the best first.

    The columns are `rank`, the mean of `score`, of the CRPS and of the log score, `difference` in `score` from the
    reference, `statistic` and `pvalue` of `diebold_mariano`, `mcs_pvalue` of `model_confidence_set`, `in_mcs`, `n`
    targets and a `note`. The table's `attrs["reference"]` is the reference's name.

    Args:
        backtests: By name.
        score: The loss to rank by: any of `Backtest.losses` but coverage and bias.
        reference: The name of the backtest that the others are tested against; by default the best.
        level: That of the quantile in "pinball" and "fissler_ziegel". "pinball" also takes several.
        coverage: That of the interval in "interval_score".
        significance: The model confidence set holds the best model with a probability of 1 less this.

    Examples:
        >>> import tsdensity as tsd
        >>> x = tsd.datasets.load("sunspots")
        >>> models = {"history": tsd.HistoricalSimulation(), "ar": tsd.GaussianAR()}
        >>> compare({name: tsd.backtest(model, x) for name, model in models.items()}).index.tolist()
        ['ar', 'history']
    """
    look_up("score", score, dict.fromkeys(RANKED))
    shared, names = _shared_rows(backtests), list(backtests)
    if reference is not None and reference not in backtests:
        raise InputError(f"There is no backtest called {reference!r}. Choose the reference from {names}.")
    records = list(backtests.values())
    pairs = list(zip(records, shared, strict=True))
    atoms = np.array([record.point_mass_shares[rows] for record, rows in pairs])
    is_alike = (atoms == atoms[0]).all()
    if score == "log_score" and not is_alike:
        raise InputError(f"The log score cannot rank these: {_ATOMS}. Rank by crps.")
    losses = {
        name: np.array([record.loss(name, level, coverage)[rows] for record, rows in pairs])
        for name in (score, "crps", "log_score")
    }
    means = losses[score].mean(axis=1)
    if np.isnan(means).any():
        name, cause = names[np.isnan(means).argmax()], UNDEFINED.get(score, "a forecast is not finite")
        raise InputError(f"The {score} loss of {name!r} is undefined: {cause}. Rank by pinball or crps_lower.")
    base = int(means.argmin()) if reference is None else names.index(reference)
    apart = math.ceil(overlap(records[0].positions[shared[0]], records[0].horizon))
    outcomes = [_against(row, losses[score][base], apart) for row in losses[score]]
    outcomes[base] = Outcome(np.nan, np.nan, "reference")
    index = pd.Index(names, name="model", tupleize_cols=False)
    table = pd.DataFrame({name: rows.mean(axis=1) for name, rows in losses.items()}, index)
    table.insert(0, "rank", table[score].rank(method="min").astype(int))
    table["difference"] = table[score] - means[base]
    table = pd.concat([table, pd.DataFrame(outcomes, index)], axis=1)
    chances = model_confidence_set(losses[score].T, apart).to_numpy()
    is_kept = ~(chances < check_level("significance", significance))
    for name, column in {"mcs_pvalue": chances, "in_mcs": is_kept, "n": atoms.shape[1]}.items():
        table.insert(table.shape[1] - 1, name, column)
    if not is_alike:
        table["log_score"] = np.nan
        table.loc[index == index[base], "note"] = f"reference; {_ATOMS}"
    table.attrs.update(reference=names[base], significance=significance)
    return table.sort_values("rank", kind="stable")


def loss_differences(
    backtests: Mapping[Any, Backtest], score: str = "crps", reference: Hashable = None, **options: Any
) -> tuple[Hashable, pd.DataFrame]:
    """The reference of `compare`, and each other backtest's loss less the reference's on the targets they share."""
    table = compare(backtests, score, reference, **options)
    if len(table) < 2:
        raise InputError("A difference needs two backtests. Give at least one more.")
    reference, pairs = table.attrs["reference"], zip(backtests.items(), _shared_rows(backtests), strict=True)
    losses = {name: record.loss(score, **options)[rows] for (name, record), rows in pairs}
    own = losses.pop(reference)
    others = pd.DataFrame(np.transpose(list(losses.values())), own.index, pd.Index(list(losses), tupleize_cols=False))
    return reference, others.sub(own.to_numpy(), axis=0)


def shown_comparison(table: pd.DataFrame) -> pd.DataFrame:
    """A table from `compare` for people."""
    return shown_tests(table.drop(columns=["statistic", "in_mcs", "n", "note"]))


def comparison_findings(table: pd.DataFrame, significance: float = 0.05) -> list[str]:
    """A table from `compare` in sentences: how its reference fared against each of the others."""
    name, score, lines = table.attrs["reference"], table.columns[1], []
    for other, row in table.iterrows():
        if other == name:
            continue
        verb = "beats" if row["difference"] > 0 else "loses to" if row["difference"] < 0 else "ties with"
        if np.isnan(row["pvalue"]):
            certainty = f"but the test is {row['note']}"
        else:
            chance = "by more than chance" if row["pvalue"] < significance else "but it could be chance"
            certainty = f"{chance} ({show_pvalue(row['pvalue'])})"
        lines.append(f"On {score}, {name} {verb} {other}, {certainty}.")
    if len(table) > 2 and table["mcs_pvalue"].notna().all():
        kept, level = ", ".join(map(str, table.index[table["in_mcs"]])), percent(1 - table.attrs["significance"])
        lines.append(f"On {score}, the {level} model confidence set, of those that may be the best, holds: {kept}.")
    if table["log_score"].isna().all():
        lines.append(f"No log scores are shown: {_ATOMS}.")
    return lines
