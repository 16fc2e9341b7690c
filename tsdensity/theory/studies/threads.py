"""Sums that are split among threads round differently, which would make results depend on the number of workers."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any


@cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def one_thread() -> AbstractContextManager[Any]:
    """Keep linear algebra on one thread."""
    return _controller().limit(limits=1, user_api="blas")
