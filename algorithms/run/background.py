"""Letting GDAL work beside the run. It holds no lock of Python's meanwhile."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

from ...core.base.progress import Progress
from .staging import Staging

GdalCallback = Callable[..., bool]


def in_background[Result](staging: Staging, work: Callable[[GdalCallback], Result]) -> Callable[[Progress], Result]:
    """Start `work`, and return the way to wait for it. Its callback stops it before the run's files are removed."""
    pool, abandoned = ThreadPoolExecutor(1), threading.Event()
    done = pool.submit(work, lambda *_: not abandoned.is_set())
    staging.on_discard(pool.shutdown)
    staging.on_discard(abandoned.set)

    def result(progress: Progress) -> Result:
        while not wait([done], timeout=0.1).done:
            progress(0)
        return done.result()

    return result
