"""Volatility filters: the size of the next innovation, given the past ones."""

from tsdensity.models.volatility.base import ConstantVolatility, Volatility, VolatilityFilter
from tsdensity.models.volatility.components import ComponentVolatility

__all__ = ["ComponentVolatility", "ConstantVolatility", "Volatility", "VolatilityFilter"]
