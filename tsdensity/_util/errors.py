"""The package's errors and warnings."""

import sys
import warnings
from pathlib import Path

_PACKAGE = str(Path(__file__).parents[1])


class InputError(ValueError):
    """Data or an argument that cannot be used. The message names the cause and the remedy."""


class RepeatedDatesError(InputError):
    """A date has several values, as when many series share one column."""


class WorkerDiedError(RuntimeError):
    """A task killed its worker process even when it ran alone, as running out of memory does."""


class TsdensityWarning(UserWarning):
    """The base of every warning that this package gives."""


class SparseStateWarning(TsdensityWarning):
    """No past state resembles this one, so the forecast rests on the nearest transitions."""


class UndefinedEstimateWarning(TsdensityWarning):
    """An estimate is NaN because the mathematics gives it no value."""


class ExtrapolationWarning(TsdensityWarning):
    """A regressor has a value or a category beyond those that its effect was estimated on."""


class ConstantSeriesWarning(TsdensityWarning):
    """The series has never changed, so it is forecast as that constant."""


class RefitWarning(TsdensityWarning):
    """A saved fit was made by another version of its method, and has been estimated again on the same sample."""


class CalendarWarning(TsdensityWarning):
    """Some future dates lie beyond what is known of the series' calendar."""


class FailedFitWarning(TsdensityWarning):
    """Some windows of a backtest could not be fitted, and their forecasts were left out."""


class OutOfScaleWarning(TsdensityWarning):
    """An appended value is so far from the history that it may be another quantity, or in other units."""


def warn(message: str, category: type[TsdensityWarning]) -> None:
    """Warn at the line of the user's code that called into the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
