"""Options that several commands share reach each command as one object."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def option_group(name: str, build: Callable[..., Any], *options: Decorator) -> Decorator:
    """A decorator that adds `options`, and passes `build(their values)` to the command as `name`."""
    fields = list(inspect.signature(build).parameters)

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def gathered(**values: Any) -> Any:
            built = build(**{field: values.pop(field) for field in fields})
            return command(**values, **{name: built})

        decorated: Callable[..., Any] = gathered
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate


class NumberList(click.ParamType):
    """Numbers with commas between them, as a tuple."""

    name = "numbers"

    def __init__(self, kind: Callable[[str], Any] = float) -> None:
        self.kind = kind

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple[Any, ...]:
        if isinstance(value, tuple):
            return value
        try:
            return tuple(self.kind(part) for part in value.split(","))
        except ValueError:
            self.fail(f"{value!r} is not a list of numbers with commas between them.", param, ctx)
