"""The options that ask for a picture or a report."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import click

from tsdensity._util.errors import InputError
from tsdensity._util.files import write_bytes, write_text
from tsdensity.cli.messages import REMARKS, note
from tsdensity.cli.options import option_group
from tsdensity.cli.outputs import OutputFile
from tsdensity.plots.files import FORMATS, Drawing, render
from tsdensity.report.page import Page


@dataclass(frozen=True)
class Pictures:
    """The files to write, if any. `output_options` keeps them off the input and off each other."""

    plot: Path | None
    report: Path | None

    def __post_init__(self) -> None:
        _check_file("--plot", self.plot, [f".{format}" for format in FORMATS])
        _check_file("--report", self.report, [".html", ".htm"])
        if self.are_wanted and any(map(click.get_current_context().params.get, ("panel", "id_column", "nixtla"))):
            raise click.UsageError(
                "--plot and --report show one series, so they do not go with --panel. Drop them, or drop --panel and "
                "give one series."
            )

    @property
    def are_wanted(self) -> bool:
        return self.plot is not None or self.report is not None

    def write(self, drawing: Drawing, page: Callable[[], Page]) -> None:
        """Make and write those that were asked for."""
        remarks = [text.removeprefix("Note: ") for text in click.get_current_context().meta.get(REMARKS, [])]
        if self.report is not None:
            write_text(self.report, page().as_html(remarks))
            note(f"Wrote {self.report}.")
        if self.plot is not None:
            write_bytes(self.plot, render(drawing, self.plot.suffix[1:].lower()))
            note(f"Wrote {self.plot}.")


def _check_file(option: str, path: Path | None, suffixes: list[str]) -> None:
    if path is None:
        return
    if path.suffix.lower() not in suffixes:
        known = f"{', '.join(suffixes[:-1])} or {suffixes[-1]}"
        raise InputError(f"{option} writes a {known} file, not {path}. Give the name one of those endings.")
    folder = Path(os.path.realpath(path)).parent
    if not (os.path.isdir(folder) and os.access(folder, os.W_OK | os.X_OK)):
        fault = f"the folder {folder} is read-only" if os.path.isdir(folder) else f"there is no folder {folder}"
        raise InputError(f"Cannot write {path}: {fault}. Choose another place.")
    try:
        path.stat()
    except FileNotFoundError:
        pass
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another name.") from None


picture_options = option_group(
    "pictures",
    Pictures,
    click.option("--plot", type=OutputFile(), help="Also draw a picture: a .png, .svg or .pdf file."),
    click.option("--report", type=OutputFile(), help="Also write a self-contained .html page."),
)
