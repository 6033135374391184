"""Progress and cancelling. A method calls `progress(fraction)` often; to cancel, the callable raises."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

Progress = Callable[[float], None]
Item = TypeVar("Item")
Result = TypeVar("Result")


def silent(fraction: float) -> None:
    """The progress callable of a caller that does not watch."""


def part(progress: Progress, start: float, end: float) -> Progress:
    """The progress of a step that runs from `start` to `end` of the whole."""
    return lambda fraction: progress(start + (end - start) * fraction)


def slices(count: int, size: int, progress: Progress = silent) -> Iterator[slice]:
    """Cut `count` rows into runs of `size`, reporting progress before each."""
    for start in range(0, count, size):
        progress(start / count)
        yield slice(start, min(start + size, count))


def each_in_threads(work: Callable[[Item], Result], items: Sequence[Item], progress: Progress) -> Iterator[Result]:
    """Map `work` over `items` on all cores, calling `progress` from this thread ten times a second.

    A cancel therefore acts at once even inside one long library call, whose result is then dropped.
    Threads, never processes: inside QGIS a new process opens another QGIS.
    """
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 8))
    try:
        futures = deque(pool.submit(work, item) for item in items)
        while futures:
            progress(1 - len(futures) / len(items))
            if wait([futures[0]], timeout=0.1).done:
                yield futures.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def in_threads(work: Callable[[Item], Result], items: Sequence[Item], progress: Progress = silent) -> list[Result]:
    """All the results of `each_in_threads`, in order."""
    return list(each_in_threads(work, items, progress))


def interruptibly(work: Callable[[], Result], progress: Progress) -> Result:
    """Run one long library call so that a cancel need not wait for it."""
    return in_threads(lambda call: call(), [work], progress)[0]
