"""Nadaraya-Watson weights."""

from tsdensity.kde.neighbourhood import Neighbourhood, Weights, centred


def nadaraya_watson(near: Neighbourhood) -> Weights:
    """wᵢ ∝ K_b(z − Zᵢ)."""
    return Weights(near.closeness, lambda slopes: near.closeness * centred(slopes, near.closeness))
