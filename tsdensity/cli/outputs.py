"""The options that say where results go, and in what form."""

import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import pandas as pd

from tsdensity import datasets
from tsdensity._util.errors import InputError
from tsdensity._util.files import write_text
from tsdensity.cli.messages import note
from tsdensity.cli.options import option_group
from tsdensity.io.table_formats import FORMATS

_UNWRITTEN_KINDS = (".xlsx", ".xls", ".ods", ".parquet")


class OutputFile(click.Path):
    """The type of every option that names a file to write. `output_options` checks them all before any work."""

    def __init__(self) -> None:
        super().__init__(dir_okay=False, writable=True, readable=False, allow_dash=True, path_type=Path)


def _is_input(path: Path, params: dict[str, Any]) -> bool:
    source = datasets.path(params["dataset"]) if params.get("dataset") else params.get("file")
    with suppress(OSError, ValueError):
        if source is not None and path.is_file():
            return os.path.samestat(path.stat(), os.fstat(sys.stdin.fileno()) if source == "-" else os.stat(source))
    return False


def _check_output_files(context: click.Context) -> None:
    options = [option for option in context.command.params if isinstance(option.type, OutputFile)]
    paths = [path for option in options if (path := context.params.get(option.name or "")) not in (None, Path("-"))]
    for path in paths:
        if _is_input(path, context.params):
            raise InputError(f"{path} is the input, and writing there would destroy it. Choose another name.")
        if not path.parent.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {path.parent}. Create it, or choose another.")
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("Two outputs have the same file name. Give each its own.")


def _print(text: str) -> None:
    try:
        click.echo(text, nl=False)
    except BrokenPipeError:
        raise
    except (OSError, UnicodeEncodeError) as error:
        raise InputError(f"Cannot write to standard output ({error}). Name a file with --output.") from None


@dataclass(frozen=True)
class Output:
    """A format, and a file or standard output."""

    format: str
    path: Path | None

    def write(self, frame: pd.DataFrame) -> None:
        """Write a table, with its index as the first columns."""
        self.write_text(FORMATS[self.format](frame))

    def write_text(self, text: str) -> None:
        """Write text that is already in the chosen format."""
        if self.path is None:
            _print(text)
        else:
            write_text(self.path, text)
            note(f"Wrote {self.path}.")


def _build_output(format: str | None, output: Path | None) -> Output:
    _check_output_files(click.get_current_context())
    suffix = "" if output is None else output.suffix.lower()
    if suffix in _UNWRITTEN_KINDS:
        raise InputError(f"Results are written as text, not as {suffix}. Name a .csv, .json or .txt file.")
    implied = suffix[1:] if suffix[1:] in FORMATS else "table"
    return Output(format or implied, None if output == Path("-") else output)


output_options = option_group(
    "output",
    _build_output,
    click.option(
        "--format",
        type=click.Choice(list(FORMATS), case_sensitive=False),
        help="The form of the results.  [default: by the suffix of --output, else table]",
    ),
    click.option("-o", "--output", type=OutputFile(), help="Write the results to this file."),
)
