"""The Gaussian model that stands in for the unknown one in rules of thumb."""

from dataclasses import dataclass

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity.kde.transitions import Transitions, robust_scale


@dataclass(frozen=True, eq=False)
class GaussianReference:
    """Standard deviations and correlations of (next value, state variables)."""

    scales: Floats
    correlation: Floats

    @classmethod
    def of_series(cls, values: Floats, lags: tuple[int, ...]) -> "GaussianReference":
        """From σ̂ (ddof = 1) and the ordinary autocorrelations. Pairs that hold a gap add nothing."""
        observed = ~np.isnan(values)
        deviations = np.where(observed, values - values[observed].mean(), 0)
        distances = np.abs(np.subtract.outer((0, *lags), (0, *lags)))
        products = np.zeros(max(lags) + 1)
        for lag in set(distances.flat):
            products[lag] = deviations[lag:] @ deviations[: len(values) - lag]
        sigma = np.sqrt(products[0] / (np.count_nonzero(observed) - 1))
        return cls(np.full(len(lags) + 1, sigma), products[distances] / products[0])

    @classmethod
    def of_pairs(cls, pairs: Transitions) -> "GaussianReference":
        """From the sample moments of pairs in which every variable varies."""
        table = np.column_stack([pairs.y, pairs.z]).T
        return cls._of(pairs, table.std(axis=1, ddof=1), np.corrcoef(table))

    @classmethod
    def robust(cls, pairs: Transitions) -> "GaussianReference":
        """From pairs whose outliers are pulled in, with correlations kept clear of ±1."""
        table = np.column_stack([pairs.y, pairs.z]).T
        scales = np.array([robust_scale(row) or 1.0 for row in table])
        standard = np.clip((table - np.median(table, axis=1, keepdims=True)) / scales[:, None], -4, 4)
        covariance = np.cov(standard) + 1e-6 * np.eye(len(table))
        return cls._of(pairs, scales, covariance / np.sqrt(np.outer(np.diag(covariance), np.diag(covariance))))

    @classmethod
    def _of(cls, pairs: Transitions, scales: Floats, correlation: Floats) -> "GaussianReference":
        """The positions of categorical levels are no quantities, so they get unit scale and no correlation."""
        is_number = np.append(np.ones(len(scales) - pairs.z.shape[1], bool), pairs.continuous)
        unrelated = np.eye(len(scales))
        return cls(np.where(is_number, scales, 1), np.where(np.outer(is_number, is_number), correlation, unrelated))

    def independent(self) -> "GaussianReference":
        return GaussianReference(self.scales, np.eye(len(self.scales)))

    def regression(self, outputs: int = 1) -> tuple[Floats, Floats, float]:
        """In standard units: the outputs' slopes, the covariance that they leave, and the state's determinant."""
        state, cross = self.correlation[outputs:, outputs:], self.correlation[outputs:, :outputs]
        slopes = np.linalg.lstsq(state, cross)[0]
        return slopes, self.correlation[:outputs, :outputs] - slopes.T @ cross, float(np.linalg.det(state))
