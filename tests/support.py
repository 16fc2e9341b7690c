"""Series and naive formulas that several test files share. Nothing here uses the package."""

import json
from pathlib import Path

import numpy as np
from scipy import optimize, signal

PEERS = json.loads((Path(__file__).parent / "data" / "kernel_peers.json").read_text())

KERNELS = {
    "gaussian": lambda u: np.exp(-(u**2) / 2) / np.sqrt(2 * np.pi),
    "epanechnikov": lambda u: 3 * np.maximum(1 - u**2 / 5, 0) / (4 * np.sqrt(5)),
    "biweight": lambda u: 15 * np.maximum(1 - u**2 / 7, 0) ** 2 / (16 * np.sqrt(7)),
    "triangular": lambda u: np.maximum(1 - np.abs(u) / np.sqrt(6), 0) / np.sqrt(6),
    "uniform": lambda u: (np.abs(u) < np.sqrt(3)) / (2 * np.sqrt(3)),
}


def autoregression(n, slopes=0.6, seed=0):
    """A Gaussian AR with unit innovations, after a burn-in."""
    noise = np.random.default_rng(seed).standard_normal(n + 300)
    return signal.lfilter([1], [1, *-np.atleast_1d(slopes)], noise)[300:]


def garch(n, seed=0, arch=0.05, leverage=0.1, memory=0.87):
    """GJR-GARCH returns of variance 1 with Student t noise, and their true volatility."""
    noise = np.random.default_rng(seed).standard_t(8, n) * np.sqrt(6 / 8)
    values, variances = np.empty(n), np.ones(n + 1)
    for t in range(n):
        values[t] = np.sqrt(variances[t]) * noise[t]
        news = (arch + leverage * (values[t] < 0)) * values[t] ** 2
        variances[t + 1] = 1 - arch - leverage / 2 - memory + news + memory * variances[t]
    return values, np.sqrt(variances[:-1])


def pairs(x, lags):
    """(Y, Z) with the latest lag first."""
    first = max(lags)
    return x[first:], np.column_stack([x[first - lag : len(x) - lag] for lag in lags])


def naive_weights(z, past, b, kernel="gaussian", method="nw"):
    """The weights for one state, straight from each method's definition."""
    offsets = past - z
    closeness = KERNELS[kernel](offsets / b).prod(axis=1)
    if method == "ll":
        design = np.column_stack([np.ones(len(past)), offsets])
        return np.linalg.solve(design.T @ (design * closeness[:, None]), design.T * closeness)[0]
    if method == "wnw":
        moments = offsets * closeness[:, None]

        def dual(tilt):
            return -np.log(1 + moments @ tilt).sum() if (1 + moments @ tilt).min() > 0 else np.inf

        tilt = optimize.minimize(
            dual, np.zeros(len(z)), method="Nelder-Mead", options={"xatol": 1e-9, "fatol": 1e-12}
        ).x
        closeness = closeness / (1 + moments @ tilt)
    return closeness / closeness.sum()
