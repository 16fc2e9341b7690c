"""What every command says on standard error: notes, warnings and errors, each as one line."""

import warnings
from typing import Any

import click

from tsdensity._util.errors import InputError, TsdensityWarning
from tsdensity._util.terminal import INTERRUPTED, printable

REMARKS = "tsdensity.remarks"
"""The key of the remarks so far in the command's `Context.meta`."""


def note(text: str) -> None:
    """Say something on standard error."""
    click.echo(printable(text), err=True)


def remark(text: str) -> None:
    """A note on the data or the model, which a report repeats."""
    note(text)
    if context := click.get_current_context(silent=True):
        context.meta.setdefault(REMARKS, []).append(text)


class Program(click.Group):
    """A group whose commands end with a message, never a traceback, when the fault is in the input."""

    def invoke(self, ctx: click.Context) -> Any:
        said: set[str] = set()

        def note_once(message: Warning | str, *_: Any, **__: Any) -> None:
            if str(message) not in said:
                said.add(str(message))
                remark(f"Note: {message}")

        with warnings.catch_warnings():
            warnings.simplefilter("always", TsdensityWarning)
            warnings.showwarning = note_once
            try:
                return super().invoke(ctx)
            except InputError as error:
                raise click.ClickException(printable(str(error))) from None
            except MemoryError:
                raise click.ClickException("Out of memory. Use fewer rows, or ask for less.") from None
            except KeyboardInterrupt:
                ctx.exit(INTERRUPTED)
