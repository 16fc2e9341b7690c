"""What a user can say about a file that does not speak for itself."""

import zoneinfo
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from tsdensity._util.errors import InputError


@dataclass(frozen=True)
class Hints:
    """The options of `read_series`, which describes each."""

    date_column: str | int | None = None
    dayfirst: bool | None = None
    date_format: str | None = None
    decimal: str | None = None
    delimiter: str | None = None
    missing: str | Iterable[str] = ()
    sheet: str | int | None = None
    time_zone: str | None = None
    repeats: str | None = None

    @cached_property
    def marks(self) -> tuple[str, ...]:
        """The further marks for a missing value."""
        return tuple(map(str, [self.missing] if isinstance(self.missing, str | int | float) else self.missing))

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        if self.repeats not in (None, "sum", "mean"):
            raise InputError(f"repeats must be 'sum' or 'mean', not {self.repeats!r}.")
        if self.time_zone is not None and str(self.time_zone) not in zoneinfo.available_timezones():
            raise InputError(f"Unknown time zone {self.time_zone!r}. Give a name such as Europe/Berlin or UTC.")
