"""The look that all plots share."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's colours, which colour-blind readers can tell apart, without the yellow that fades on white."""
MARKERS = ("o", "s", "^", "D", "v", "P")
GREY = "#666666"


def new_axes(ax: "Axes | None" = None, size: tuple[float, float] = (6.4, 4.0)) -> "Axes":
    """The user's Axes as it is, or a new one in a figure of its own."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    axes = pyplot.subplots(figsize=size, layout="constrained")[1]
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#E6E6E6", linewidth=0.6)
    axes.set_axisbelow(True)
    return axes


def series_style(place: int) -> dict[str, str]:
    """A colour and a marker, so that series differ in print as well."""
    return {"color": PALETTE[place % len(PALETTE)], "marker": MARKERS[place % len(MARKERS)]}


def label(ax: "Axes", title: str, x: str, y: str) -> None:
    """Set the title and the axes' labels as plain text: dollar signs in them start no formula."""
    ax.set_title(title, parse_math=False, usetex=False)
    ax.set_xlabel(x, parse_math=False, usetex=False)
    ax.set_ylabel(y, parse_math=False, usetex=False)


def legend(ax: "Axes", title: str | None = None) -> None:
    """A legend of plain text, beside the data and not over them."""
    box = ax.legend(title=title, frameon=False, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    for text in [*box.get_texts(), box.get_title()]:
        text.set(parse_math=False, usetex=False)
