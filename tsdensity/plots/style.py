"""The look that all plots share. It is set on each Axes, never in matplotlib's rcParams."""

import textwrap
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from tsdensity._util.checks import check_probability
from tsdensity._util.errors import InputError
from tsdensity._util.terminal import printable
from tsdensity.series.labels import show_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's colours, which colour-blind readers can tell apart, without the yellow that fades on white."""
MARKERS = ("o", "s", "^", "D", "v", "P")
GREY = "#666666"
USUAL, WIDE = (6.4, 4.0), (8.6, 3.8)
COVERAGES = (0.5, 0.8, 0.95)

_DASHES = ("-", "--", "-.", ":", (0, (7, 1.5)), (0, (4, 1, 1, 1, 1, 1)))
_LONGEST_NAME, _LONGEST_UPRIGHT = 48, 36


def dress(ax: "Axes") -> "Axes":
    """Give new Axes a light frame and grid."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color=GREY, alpha=0.17, linewidth=0.6)
    ax.set_axisbelow(True)
    return ax


def new_figure(figure: "Figure | None", size: tuple[float, float]) -> "Figure":
    """The given empty figure or a new one, at this size unless it was given another."""
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    if figure is None:
        from matplotlib import pyplot

        return pyplot.figure(figsize=size, layout="constrained")
    if not isinstance(figure, Figure):
        raise InputError(f"This picture has several Axes, so it takes an empty matplotlib Figure, not {figure!r}.")
    if figure.get_size_inches().tolist() == list(rcParams["figure.figsize"]):
        figure.set_size_inches(size)
    return figure


def new_axes(ax: "Axes | None" = None, size: tuple[float, float] = USUAL) -> "Axes":
    """The user's Axes as it is, or a new one in a figure of its own."""
    if ax is not None and not hasattr(ax, "plot"):
        raise InputError(f"ax must be a matplotlib Axes, not {ax!r}. Give the other arguments by name.")
    return dress(new_figure(None, size).subplots()) if ax is None else ax


def new_grid(
    figure: "Figure | None", count: int, columns: int, size: tuple[float, float]
) -> tuple["Figure", list["Axes"]]:
    """`count` Axes in rows, each of this size."""
    columns, rows = min(columns, count), -(-count // columns)
    figure = new_figure(figure, (max(size[0] * columns, USUAL[0]), size[1] * rows + 0.4))
    return figure, [dress(figure.add_subplot(rows, columns, place + 1)) for place in range(count)]


def ink() -> str:
    """The colour of text, which shows on the user's background."""
    from matplotlib import rcParams

    return rcParams["text.color"]


def _blend(other: Any, strength: float) -> str:
    from matplotlib.colors import to_hex, to_rgb

    return to_hex(tuple(np.average([to_rgb(PALETTE[0]), to_rgb(other)], axis=0, weights=[strength, 1 - strength])))


def tint(ax: "Axes", strength: float) -> str:
    """The first colour, thinned with the background's."""
    return _blend(ax.get_facecolor(), strength)


def accent() -> str:
    """The colour of a line on top of tints."""
    return _blend(ink(), 0.5)


def shades(ax: "Axes", coverage: ArrayLike) -> dict[float, str]:
    """A shade for each coverage, the widest first. They differ in lightness, so they differ in print."""
    levels = np.unique(check_probability("coverage", coverage))[::-1].tolist()
    strengths = np.linspace(0.2, 0.68, len(levels)) if len(levels) > 1 else [0.35] * len(levels)
    return {level: tint(ax, strength) for level, strength in zip(levels, strengths, strict=True)}


def series_style(place: int) -> dict[str, Any]:
    """A colour and a marker, so that series differ in print as well."""
    return {"color": PALETTE[place % len(PALETTE)], "marker": MARKERS[place % len(MARKERS)]}


def line_style(place: int) -> dict[str, Any]:
    """A colour and dashes, likewise."""
    return {"color": PALETTE[place % len(PALETTE)], "linestyle": _DASHES[place % len(_DASHES)], "linewidth": 1.5}


PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
"""For users' text, in which a dollar sign starts no formula."""


def name_of(name: Hashable, default: str = "") -> str:
    """A user's name or label as one short line."""
    if isinstance(name, tuple):
        return ", ".join(map(name_of, name))
    text = default if name is None else f"{name:z.6g}" if isinstance(name, float) else printable(show_label(name))
    text = text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 20]}…{text[-19:]}"
    # A legend leaves out whatever starts with an underscore.
    return "\N{ZERO WIDTH SPACE}" * text.startswith("_") + text


def label(ax: "Axes", title: str, x: str, y: str) -> None:
    """Set the title and the axes' labels as plain text: dollar signs in them start no formula."""
    ax.set_title(title, **PLAIN)
    ax.set_xlabel(x, **PLAIN)
    ax.set_ylabel("\n".join(textwrap.fill(line, _LONGEST_UPRIGHT) for line in y.split("\n")), **PLAIN)


def legend(ax: "Axes", title: str | None = None, below: bool = False) -> None:
    """A legend of plain text, beside the data or below them."""
    from matplotlib.transforms import offset_copy

    where: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    if ax.figure.get_layout_engine() is None:
        where = {"loc": "best"}  # nothing would make room outside
    elif below:
        under = offset_copy(ax.transAxes, ax.figure, y=-32 if ax.get_xlabel() else -18, units="points")  # type: ignore[arg-type]
        where = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": under, "ncols": 3}
    box = ax.legend(title=title, frameon=False, fontsize="small", **where)
    for text in [*box.get_texts(), box.get_title()]:
        text.set(**PLAIN)


def share_legend(figure: "Figure", axes: Sequence["Axes"]) -> None:
    """One legend under the figure in place of each Axes' own. Its entries must be the package's words."""
    entries: dict[str, Any] = {}
    for ax in axes:
        handles, names = ax.get_legend_handles_labels()
        entries |= dict(zip(names, handles, strict=True))
        ax.legend([]).remove()
    below: dict[str, Any] = {"loc": "outside lower center", "ncols": 6, "frameon": False, "fontsize": "small"}
    figure.legend(list(entries.values()), list(entries), **below)
