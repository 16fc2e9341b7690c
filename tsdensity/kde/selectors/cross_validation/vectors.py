"""Arithmetic on the first `count` numbers of arrays, in single precision and in loops that use vector instructions."""

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity._util.cholesky import back_substitute, factorise
from tsdensity._util.compiled import compiled

_F = np.float32
_RIDGE = 1e-6
_MAGNITUDE = 2**31 - 1
"""The bits of a float other than its sign. Flipping them in negative floats orders all floats as integers."""


@compiled
def dot(left: Floats, right: Floats, count: int) -> np.float32:
    total = _F(0)
    for j in range(count):
        total += left[j] * right[j]
    return total


@compiled
def triple(left: Floats, middle: Floats, right: Floats, count: int) -> np.float32:
    total = _F(0)
    for j in range(count):
        total += left[j] * middle[j] * right[j]
    return total


@compiled
def combine(out: Floats, constant: float, slopes: Floats, u: Floats, count: int) -> None:
    """out = constant + slopes · u."""
    for j in range(count):
        out[j] = _F(constant)
    for d in range(len(slopes)):
        slope, row = _F(slopes[d]), u[d]
        for j in range(count):
            out[j] += slope * row[j]


@compiled
def multiply(out: Floats, left: Floats, right: Floats, count: int) -> np.float32:
    """out = left · right. Gives its sum."""
    total = _F(0)
    for j in range(count):
        out[j] = left[j] * right[j]
        total += out[j]
    return total


@compiled
def fill_moments(weights: Floats, u: Floats, count: int, out: Floats) -> None:
    for d in range(len(out)):
        out[d] = dot(weights, u[d], count)


@compiled
def fill_gram(weights: Floats, u: Floats, count: int, out: Floats) -> None:
    for d in range(len(out)):
        for e in range(d + 1):
            out[d, e] = out[e, d] = triple(weights, u[d], u[e], count)


@compiled
def solve(matrix: Floats, vector: Floats, out: Floats) -> None:
    """matrix⁻¹ vector, with a ridge that gives no slope to a direction in which the neighbours do not vary."""
    size = len(vector)
    table = np.empty((size + 1, size))
    for d in range(size):
        for e in range(size):
            table[d, e] = matrix[d, e]
        table[d, d] += _RIDGE * matrix[d, d] + 1e-30
        table[size, d] = vector[d]
    factorise(table, size, size + 1)
    back_substitute(table, table[size])
    for d in range(size):
        out[d] = table[size, d]


@compiled
def smallest(values: Floats, count: int) -> np.float32:
    """The least of the first values, which it finds by their bits: a minimum of floats does not vectorise.

    The array's last place is used as scratch.
    """
    bits, least = values.view(np.int32), np.int32(_MAGNITUDE)
    for j in range(count):
        least = min(least, np.int32(bits[j] ^ ((bits[j] >> 31) & _MAGNITUDE)))
    bits[len(bits) - 1] = least ^ ((least >> 31) & _MAGNITUDE)
    return values[len(values) - 1]
