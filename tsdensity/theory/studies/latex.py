"""Tables as LaTeX."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "−": "$-$", "±": r"$\pm$"}
    | {"<": "$<$", ">": "$>$", "₁": "$_1$", "₂": "$_2$", "⁶": "$^6$", "→": r"$\to$"}
)
_FIGURES = {
    "truth": "Truth",
    "bias": "Bias",
    "variance": "Variance",
    "mse": "MSE",
    "mise": "MISE",
    "mise_difference": "Difference",
    "mise_ratio": "Ratio",
    "coverage": "Coverage",
}
"""The columns that a paper shows, and their headings."""
_MOST_DECIMALS = 5


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value.translate(_ESCAPES)
    if not np.isfinite(value):
        return ""
    digits, _, exponent = (f"{value:.4g}" if isinstance(value, float) else str(value)).partition("e")
    return rf"${digits} \times 10^{{{int(exponent)}}}$" if exponent else f"${digits}$"


def _tabular(alignment: str, header: Iterable[str], rows: Iterable[Sequence[str]]) -> str:
    first, *others = (" & ".join(row) + r" \\" for row in [header, *rows])
    return "\n".join(
        [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", first, r"\hline", *others, r"\hline", r"\end{tabular}", ""]
    )


def as_latex(frame: pd.DataFrame) -> str:
    """A `tabular` that needs no package, with numbers to four digits and without the index."""
    alignment = "".join("r" if dtype.kind in "fiu" else "l" for dtype in frame.dtypes)
    return _tabular(alignment, map(_cell, frame.columns), ([*map(_cell, row)] for row in frame.itertuples(index=False)))


def _figures(heading: str, values: pd.Series, errors: pd.Series) -> tuple[str, list[str]]:
    """A column with the decimals that its standard errors justify, in a power of ten that keeps them few."""
    size = values.abs().max() or 1.0
    finest = max(errors[errors > 0].min(), size / 1e4) if (errors > 0).any() else size / 100
    power = 0 if 0.01 <= size < 1e4 else -3 * int(np.floor(np.log10(size) / 3))
    decimals, unit = int(np.clip(np.ceil(-np.log10(finest / 2) - power), 0, _MOST_DECIMALS)), 10.0**power
    cells = [
        f"${unit * value:z.{decimals}f}$" + f" (${unit * error:.{decimals}f}$)" * bool(error > 0)
        if np.isfinite(value)
        else ""
        for value, error in zip(values, errors, strict=True)
    ]
    return heading + rf" $\times 10^{{{power}}}$" * bool(power), cells


def for_a_paper(frame: pd.DataFrame, labels: Sequence[str]) -> str:
    """The main figures of a study's table, each with its Monte Carlo standard error in parentheses."""
    columns = [
        (
            "Model" if name == "model" else f"${name[0]}_{{{name[1:]}}}$" if name[1:] else f"${name}$",
            [*map(_cell, frame[name])],
        )
        for name in labels
    ]
    columns += [
        _figures(heading, frame[name], frame.get(f"{name}_mcse", 0 * frame[name]))
        for name, heading in _FIGURES.items()
        if name in frame and frame[name].notna().any()
    ]
    headings, cells = zip(*columns, strict=True)
    alignment = "".join("l" if name == "model" else "r" for name in labels).ljust(len(columns), "r")
    return _tabular(alignment, headings, zip(*cells, strict=True))
