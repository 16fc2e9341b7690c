"""Pictures as the bytes of a file. Nothing here touches pyplot, so no window opens and no backend is chosen."""

import io
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING

from tsdensity._util.errors import TsdensityWarning, warn
from tsdensity.plots.style import dress

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Drawing = Callable[["Figure"], object]
"""Fills an empty figure."""

FORMATS: dict[str, dict[str, None]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
"""Each format, and the metadata to leave out so that the same picture gives the same bytes."""
_NO_GLYPH = "Glyph .* missing from"


def on_axes(plot: Callable[["Axes"], object], size: tuple[float, float]) -> Drawing:
    """The drawing that is one plot."""

    def draw(figure: "Figure") -> None:
        figure.set_size_inches(size)
        plot(dress(figure.subplots()))

    return draw


def render(drawing: Drawing, format: str, dpi: int = 150) -> bytes:
    """The picture in one of `FORMATS`. In SVG, text stays text and is set by the viewer's fonts."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure, buffer = Figure(layout="constrained"), io.BytesIO()
    drawing(figure)
    with (
        rc_context({"svg.fonttype": "none", "svg.hashsalt": "tsdensity"}),
        warnings.catch_warnings(record=True) as said,
    ):
        warnings.filterwarnings("always", _NO_GLYPH)
        figure.savefig(buffer, format=format, dpi=dpi, metadata=FORMATS[format])
    others = [each for each in said if not str(each.message).startswith("Glyph")]
    for each in others:
        warnings.warn(each.message, stacklevel=2)
    if len(others) < len(said) and format != "svg":
        warn(
            "The font lacks some characters of a name, which show as boxes. An .svg file keeps them.", TsdensityWarning
        )
    return buffer.getvalue()
