"""The parts of a page. Each function escapes the text that it is given and returns markup."""

import re
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from importlib import metadata, resources
from typing import Literal, NewType

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsdensity._util.terminal import printable
from tsdensity.io.table_formats import shown_columns
from tsdensity.plots.files import Drawing, render
from tsdensity.plots.timeline import spread_rows

Html = NewType("Html", str)
Tone = Literal["plain", "doubt", "fault"]

HALF = (5.2, 3.7)
"""The size in inches of a picture that shares its row with another."""
_MOST_ROWS = 100
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def _tag(name: str, content: str | Iterable[Html], kind: str = "") -> Html:
    """A string is text, and anything else is a sequence of markup."""
    inner = escape(printable(content)) if isinstance(content, str) else "".join(content)
    attribute = f' class="{kind}"' if kind else ""
    return Html(f"<{name}{attribute}>{inner}</{name}>\n")


def paragraph(text: str) -> Html:
    return _tag("p", text)


def points(lines: Sequence[str]) -> Html:
    return _tag("ul", (_tag("li", line) for line in lines)) if lines else Html("")


def facts(named: Mapping[str, str]) -> Html:
    return _tag("dl", (part for name, fact in named.items() for part in (_tag("dt", name), _tag("dd", fact))))


def _trimmed(cells: list[str]) -> list[str]:
    """A heading and its numbers without the zeros that all end in, which would claim digits that were rounded off."""
    while any(cells[1:]) and all(re.fullmatch(r"(-?\d+\.\d+0)?", cell) for cell in cells[1:]):
        cells = [cells[0], *(cell[:-1] for cell in cells[1:])]
    return cells


def table(frame: pd.DataFrame, marked: ArrayLike = False, numbers: Sequence[str] = ()) -> Html:
    """Rounded as on the command line. `marked` rows stand out; `numbers` names columns of text to align as numbers."""
    rows = spread_rows(len(frame), _MOST_ROWS)
    columns = []
    for cells, is_number in shown_columns(frame.iloc[rows]):
        heading, *rest = _trimmed(cells) if is_number else cells
        kind = "number" * (is_number or heading in numbers)
        columns.append([_tag("th", heading, kind), *(_tag("td", cell, kind) for cell in rest)])
    flags = [False, *np.broadcast_to(marked, len(frame))[rows].tolist()]
    lines = [_tag("tr", cells, "marked" * flag) for flag, *cells in zip(flags, *columns, strict=True)]
    cut = [paragraph(f"This shows {len(rows)} of {len(frame):,} rows, evenly spaced.")] * (len(rows) < len(frame))
    return _tag("div", [_tag("table", lines), *cut], "scroll")


def picture(drawing: Drawing, caption: str, half: bool = False) -> Html:
    """As an image, an SVG can run nothing and shares no names with the page."""
    source = b64encode(render(drawing, "svg")).decode()
    image = Html(f'<img alt="{escape(printable(caption))}" src="data:image/svg+xml;base64,{source}">')
    return _tag("figure", [image, _tag("figcaption", caption)], "half" * half)


def summary_tables(parts: Sequence[pd.DataFrame]) -> list[Html]:
    """The tables of a `Summary`, whose rows' labels may have no heading."""
    return [table(part.rename_axis([name or "" for name in part.index.names])) for part in parts]


@dataclass(frozen=True)
class Page:
    """A title, a verdict with its reasons, and sections by heading."""

    title: str
    verdict: str
    reasons: Sequence[str]
    sections: Mapping[str, Sequence[Html]]
    tone: Tone = "plain"

    def as_html(self, notes: Sequence[str] = ()) -> str:
        """The whole file. `notes` are what was said on the way, such as warnings."""
        sections = {**self.sections, "Notes": [points(notes)] if notes else []}
        body = [
            _tag("h1", self.title),
            _tag("div", [paragraph(self.verdict), points(self.reasons)], f"verdict {self.tone}"),
            *(_tag("section", [_tag("h2", heading), *parts]) for heading, parts in sections.items() if parts),
            _tag("footer", f"Made by tsdensity {metadata.version('tsdensity')}."),
        ]
        style = resources.files(__package__).joinpath("style.css").read_text("utf-8")
        return (
            '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            f"{_tag('title', self.title)}<style>\n{style}</style>\n</head>\n"
            f"<body>\n{_tag('main', body)}</body>\n</html>\n"
        )
