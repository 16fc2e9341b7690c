"""Predictive densities, distributions and quantiles for time series."""

import lazy_loader

# Each name in `__init__.pyi` is imported when it is first used, because pandas and scipy take seconds to load.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
