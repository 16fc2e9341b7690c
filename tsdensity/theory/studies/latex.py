"""A table as LaTeX."""

from typing import Any

import numpy as np
import pandas as pd

_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "−": "$-$", "±": r"$\pm$"}
    | {"<": "$<$", ">": "$>$", "₁": "$_1$", "₂": "$_2$"}
)


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value.translate(_ESCAPES)
    if not np.isfinite(value):
        return ""
    digits, _, exponent = (f"{value:.4g}" if isinstance(value, float) else str(value)).partition("e")
    return rf"${digits} \times 10^{{{int(exponent)}}}$" if exponent else f"${digits}$"


def as_latex(frame: pd.DataFrame) -> str:
    """A `tabular` that needs no package, with numbers to four digits and without the index."""
    alignment = "".join("r" if dtype.kind in "fiu" else "l" for dtype in frame.dtypes)
    header, *rows = (" & ".join(map(_cell, row)) + r" \\" for row in [frame.columns, *frame.itertuples(index=False)])
    return "\n".join(
        [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", ""]
    )
