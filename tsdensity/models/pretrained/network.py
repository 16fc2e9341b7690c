"""Calls of a Chronos model (Ansari et al., 2024, 2025): arrays in, quantiles out."""

import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from tsdensity._util.arrays import Floats
from tsdensity._util.errors import InputError
from tsdensity._util.held_warnings import held_warnings

_BATCH = 100
"""Series and regressors in one call. Chronos-2's authors advise this many for learning across series."""


class Context(NamedTuple):
    """What the model is shown: standardised `values`, and regressors as (rows, columns). `known` runs on ahead."""

    values: Floats
    exog: Floats
    known: Floats

    @property
    def key(self) -> tuple[int, ...]:
        """Checksums, which tell it from other contexts."""
        return len(self.values), len(self.known), *(zlib.crc32(np.ascontiguousarray(part).tobytes()) for part in self)

    def as_task(self, horizon: int) -> dict[str, Any]:
        count = len(self.values)
        known = np.vstack([self.known, np.full((horizon, self.known.shape[1]), np.nan)])
        past = np.hstack([known[:count], self.exog])
        return {
            "target": self.values,
            "past_covariates": {str(k): column for k, column in enumerate(past.T)},
            "future_covariates": {str(k): column for k, column in enumerate(known[count : count + horizon].T)},
        }


class Network(NamedTuple):
    """A loaded model."""

    pipeline: Any
    takes_regressors: bool

    @property
    def levels(self) -> Floats:
        return np.array(self.pipeline.quantiles)

    def quantiles(self, contexts: Sequence[Context], horizon: int, together: bool = False) -> Floats:
        """(contexts, steps, levels). The contexts have the same regressors; `together`, they may inform one another."""
        import torch

        with held_warnings():
            if self.takes_regressors:
                tasks = [context.as_task(horizon) for context in contexts]
                found = self.pipeline.predict(tasks, horizon, batch_size=_BATCH, cross_learning=together)
            else:
                rows = [torch.tensor(context.values, dtype=torch.float32) for context in contexts]
                found = [self.pipeline.predict(rows[at : at + _BATCH], horizon) for at in range(0, len(rows), _BATCH)]
        return np.sort(torch.cat(found).double().numpy().transpose(0, 2, 1))


@lru_cache(2)
def network(name: str) -> Network:
    """From a hub or a folder. Only a configuration and safetensors are read, so no code comes with them."""
    if "://" in name:
        raise InputError(f"A pretrained model is a Hugging Face name or a folder, not an address such as {name!r}.")
    try:
        from chronos import BaseChronosPipeline, Chronos2Pipeline, ForecastType
    except ImportError as error:
        raise InputError('A pretrained model needs an extra. Run: pip install "tsdensity[chronos]"') from error
    try:
        pipeline = BaseChronosPipeline.from_pretrained(name, trust_remote_code=False, use_safetensors=True)
    except Exception as error:
        raise InputError(
            f"Could not load the pretrained model {name!r}. Check the name, such as amazon/chronos-2, and the "
            f"connection; or give a folder with its config.json and model.safetensors. {str(error).splitlines()[0]}"
        ) from error
    if pipeline.forecast_type != ForecastType.QUANTILES:
        raise InputError(f"{name!r} does not forecast quantiles. Use a Chronos-2 or a Chronos-Bolt model.")
    return Network(pipeline, isinstance(pipeline, Chronos2Pipeline))
