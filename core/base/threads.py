"""Keeping the linear algebra library to one thread while a method runs its own.

Its threads wait for each other by spinning. On the small matrices here that gains nothing, and when another program
or QGIS's map has a core, it makes a fit twenty times slower.
"""

from __future__ import annotations

import importlib
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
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
    """Also a decorator. Does nothing without threadpoolctl, which comes with scikit-learn."""
    with _Holders.lock:
        if not _Holders.count and find_spec("threadpoolctl"):
            _Holders.limit.enter_context(thread_pools("scipy.linalg").limit(limits=1, user_api="blas"))
        _Holders.count += 1
    try:
        yield
    finally:
        with _Holders.lock:
            _Holders.count -= 1
            if not _Holders.count:
                _Holders.limit.close()


@cache
def thread_pools(module: str) -> Any:
    """The controller of the thread pools that are loaded once `module` is."""
    importlib.import_module(module)
    return importlib.import_module("threadpoolctl").ThreadpoolController()
