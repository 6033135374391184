"""Keeping the linear algebra library to one thread while a method runs its own.

Its threads wait for each other by spinning. On the small matrices here that gains nothing, and when another program
or QGIS's map has a core, it makes a fit twenty times slower.
"""

from __future__ import annotations

import importlib
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from importlib.util import find_spec
from typing import Any


class _Holders:
    """The limit is for the whole process, so the first run sets it and the last one lifts it."""

    lock = threading.Lock()
    count = 0
    limit = ExitStack()


@contextmanager
def single_threaded_algebra() -> Iterator[None]:
    """Also a decorator."""
    with _Holders.lock:
        if not _Holders.count:
            _Holders.limit.enter_context(_limited("scipy.linalg", "blas", 1))
        _Holders.count += 1
    try:
        yield
    finally:
        with _Holders.lock:
            _Holders.count -= 1
            if not _Holders.count:
                _Holders.limit.close()


def scikit_threads(most: int | None) -> AbstractContextManager[object]:
    """Limit scikit-learn's own threads, for the calls that this thread makes."""
    return _limited("sklearn.cluster", "openmp", most)


def _limited(module: str, api: str, most: int | None) -> AbstractContextManager[object]:
    pools = _thread_pools(module)
    return nullcontext() if pools is None else pools.limit(limits=most, user_api=api)


@cache
def _thread_pools(module: str) -> Any:
    """The controller of the pools that are loaded once `module` is. None without threadpoolctl 3 or later."""
    importlib.import_module(module)
    library = find_spec("threadpoolctl") and importlib.import_module("threadpoolctl")
    return library.ThreadpoolController() if library and hasattr(library, "ThreadpoolController") else None
