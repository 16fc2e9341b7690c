"""The pretrained Chronos models, as models of this package. It needs the extra: `pip install tsdensity[chronos]`."""

from tsdensity.models.pretrained.model import Chronos

__all__ = ["Chronos"]
