"""Plots. matplotlib is imported inside functions, so that importing the package does not load it.

Most are also methods of the object that they show.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
