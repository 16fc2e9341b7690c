"""Small least-squares problems inside compiled loops, where a call to LAPACK would cost more than the arithmetic."""

import math

from tsdensity._util.arrays import Floats
from tsdensity._util.compiled import compiled


@compiled
def factorise(table: Floats, size: int, rows: int) -> None:
    """The lower triangle of the first `size` rows and columns becomes its Cholesky factor L.

    Each further row b, up to `rows`, becomes L⁻¹b.
    """
    for column in range(size):
        pivot = 0.0
        for row in range(column, rows):
            left = table[row, column]
            for k in range(column):
                left -= table[row, k] * table[column, k]
            if row == column:
                pivot = math.sqrt(max(left, 1e-16 * table[row, column], 1e-300))
            table[row, column] = pivot if row == column else left / pivot


@compiled
def back_substitute(factor: Floats, sides: Floats) -> None:
    """`sides` becomes the x with L′x = sides, for the leading block of the factor L."""
    for row in range(len(sides) - 1, -1, -1):
        sides[row] /= factor[row, row]
        for k in range(row):
            sides[k] -= factor[row, k] * sides[row]
