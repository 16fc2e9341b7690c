"""A user's bandwidth rule, given as a plain function."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

from tsdensity._util.errors import InputError
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.selectors.base import Problem, Selection, Selector
from tsdensity.kde.transitions import as_given


@dataclass(frozen=True)
class FunctionSelector(Selector):
    """`rule(y, z)` takes the transitions, after any shear, and returns a `Bandwidth` or one number for a = b = c."""

    rule: Callable[..., Any]

    def select(self, problem: Problem) -> Selection:
        chosen = self.rule(problem.transitions.y.copy(), as_given(problem.transitions.z))
        if not isinstance(chosen, Bandwidth | Real):
            raise InputError(f"A bandwidth rule must return a tsd.Bandwidth or a number, not {chosen!r:.60}.")
        name = getattr(self.rule, "__name__", type(self.rule).__name__)
        return Selection(chosen if isinstance(chosen, Bandwidth) else Bandwidth(float(chosen)), f"the function {name}")
