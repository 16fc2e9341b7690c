"""`AutoDensity`, the default model, and the one-line forecast."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from tsdensity._util.checks import MAX_HORIZON, check_count, look_up
from tsdensity._util.errors import ConstantSeriesWarning, InputError, warn
from tsdensity.distributions.bounds import Bounds, BoundsLike
from tsdensity.distributions.predictive import Predictive
from tsdensity.models.base import Model, check_within
from tsdensity.models.direct.model import DirectDensity
from tsdensity.models.location_scale.members import MEANS, FilteredDensity
from tsdensity.models.mean import SparseAutoregression
from tsdensity.models.pool.blend import Blend
from tsdensity.models.pool.candidates import candidates, is_like_returns
from tsdensity.models.pool.constant import ConstantFit, Unmoving
from tsdensity.models.pool.evidence import Evidence
from tsdensity.models.pool.mixture import Combination
from tsdensity.models.pool.pool import average, evidence_of, mixture, shared_by_members
from tsdensity.models.pretrained.model import Chronos, check_name
from tsdensity.models.protocol.estimated import Specification, Tabulated, estimate_member
from tsdensity.models.protocol.forecaster import Forecaster
from tsdensity.models.protocol.prepared import Prepared
from tsdensity.models.protocol.support import Support
from tsdensity.series.history import History

_FEWEST_VALUES = 3

_FEWEST_FOR_SLOW_MEANS = 500
"""In fewer returns, their slow mean seems to revert only because the sample's mean has been taken out."""

_PRETRAINED_SHARE, _SHARE_ON_RETURNS = 0.5, 0.1
"""A pretrained model is about as good as the pool, and makes other errors. On returns it has no mean to find."""


@dataclass(frozen=True, kw_only=True)
class AutoDensity(Specification):
    """The default forecaster: a `Pool` of three families of members that check one another.

    Recursive members run autoregressions and smoothers along simulated paths, with kernel-estimated innovations. The
    direct member reweights past transitions over the same number of steps. Empirical members repeat past values and
    changes. A constant series is forecast as that constant, with a warning.

    Args:
        seasons: "auto" takes the calendar's cycles and special days or, if it has none, up to two periods from the
            data. Or give periods in steps, as in `12` or `[48, 336]`, or None for no calendar effects.
        bounds: The least and greatest possible value, such as `(0, None)`.
        holidays: A country ("DE"), a subdivision ("DE-BY"), a market ("XNYS"), dates, or a list of these.
        mean: "zero" or "constant" says that the series, like most returns, cannot be predicted from its past.
        pretrained: A Chronos model to average with, such as "amazon/chronos-2", or its folder. It needs the extra
            `chronos`. Without it nothing is ever downloaded.

    Examples:
        >>> import tsdensity as tsd
        >>> fit = AutoDensity().fit(tsd.datasets.load("elnino"))
        >>> fit.seasons, len(fit.forecast(3))
        ((12,), 3)
    """

    mean: Literal["auto", "zero", "constant"] = "auto"
    pretrained: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        look_up("mean", self.mean, MEANS)
        if self.pretrained is not None:
            object.__setattr__(self, "pretrained", check_name(self.pretrained))

    @property
    def pretrained_member(self) -> Chronos | None:
        return Chronos(self.pretrained, holidays=self.holidays) if self.pretrained else None

    def _is_one_member(self, series: Prepared) -> bool:
        return self.mean != "auto" or is_like_returns(series)

    def evidence(self, series: Prepared) -> Evidence:
        return evidence_of(self, candidates(series, self.setting(series.history, log=False).seasons)[0])

    def share(self, panel: Sequence[Prepared]) -> dict[str, Any]:
        panel = [series for series in panel if not self._is_one_member(series)]
        return shared_by_members(self, [DirectDensity()], panel) if len(panel) > 1 else {}

    def estimate(self, series: Prepared) -> Tabulated:
        if (member := self.pretrained_member) is None:
            return self._pool(series)
        share = _SHARE_ON_RETURNS if self._is_one_member(series) else _PRETRAINED_SHARE
        return Blend(self, pretrained=member.estimate(series), pool=self._pool(series), share=share)

    def _pool(self, series: Prepared) -> Combination:
        seasons = self.setting(series.history, log=False).seasons
        if (count := int(np.count_nonzero(~np.isnan(series.history.values)))) < _FEWEST_VALUES:
            raise InputError(
                f"The series is too short: it has {count} value(s) and this model needs {_FEWEST_VALUES}. "
                "Give a longer series."
            )
        if self._is_one_member(series):
            mean = MEANS[self.mean] or SparseAutoregression(slow_means=count >= _FEWEST_FOR_SLOW_MEANS)
            return mixture(self, series, [FilteredDensity(mean=mean)], np.ones(1))
        models, prior = candidates(series, seasons)
        evidence = evidence_of(self, models)
        return average(self, evidence, [_if_possible(model, series) for model in evidence.models], prior)

    def _fit_constant(self, history: History) -> ConstantFit:
        check_within(Bounds.parse(self.bounds), history.values, history.index)
        warn(
            f"The series is constant (every value is {history.values[0]:g}), so the forecast is that value. Check that "
            "the right column was chosen.",
            ConstantSeriesWarning,
        )
        return ConstantFit(
            history, self, len(history), Support(len(history), Bounds.parse(self.bounds)), Unmoving(self)
        )


def _if_possible(model: Specification, series: Prepared) -> Forecaster | None:
    """The members that need the most values do without a series that has too many gaps."""
    try:
        return estimate_member(model, series)
    except InputError:
        if isinstance(model, FilteredDensity):
            raise
        return None


def default_model(bounds: BoundsLike = None, holidays: Any = None) -> Model:
    """The model of every function that can be called without one."""
    return AutoDensity(bounds=bounds, holidays=holidays)


def forecast(
    x: Any,
    horizon: int = 1,
    *,
    cumulative: bool = False,
    bounds: BoundsLike = None,
    freq: Any = None,
    exog: Any = None,
    known_exog: Any = None,
    holidays: Any = None,
) -> Predictive:
    """Fit the default model to a series and forecast its next `horizon` values, or their running sum.

    `freq`, `exog` and `known_exog` are as for `Model.fit`; `known_exog` must run on through the horizon. `bounds` and
    `holidays` are as for `AutoDensity`.

    Examples:
        >>> import tsdensity as tsd
        >>> forecast(tsd.datasets.load("sunspots"), horizon=3).index.year.tolist()
        [2009, 2010, 2011]
    """
    check_count("horizon", horizon, MAX_HORIZON)
    return default_model(bounds, holidays).fit(x, exog, freq, known_exog).forecast(horizon, cumulative)
