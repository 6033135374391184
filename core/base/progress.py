"""Progress and cancelling. A method calls `progress(fraction)` often; to cancel, the callable raises."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import accumulate, pairwise

type Progress = Callable[[float], None]


def silent(fraction: float) -> None:
    """The progress callable of a caller that does not watch."""


def part(progress: Progress, start: float, end: float) -> Progress:
    """The progress of a step that runs from `start` to `end` of the whole."""
    return lambda fraction: progress(start + (end - start) * fraction)


def steps(progress: Progress, *costs: float) -> list[Progress]:
    """The progress of each of several steps in turn, which share the whole by their costs.

    >>> reading, fitting = steps(print, 1, 3)
    >>> fitting(0.5)
    0.625
    """
    marks = [done / sum(costs) for done in accumulate(costs, initial=0)]
    return [part(progress, start, end) for start, end in pairwise(marks)]


def in_turn[Item](items: Sequence[Item], progress: Progress) -> Iterator[tuple[Item, Progress]]:
    """Each item, with an equal share of the progress."""
    return zip(items, steps(progress, *[1] * len(items))) if items else iter(())


def slices(count: int, size: int, progress: Progress = silent) -> Iterator[slice]:
    """Cut `count` rows into runs of `size`, reporting progress before each."""
    for start in range(0, count, size):
        progress(start / count)
        yield slice(start, min(start + size, count))


def cores() -> int:
    return os.cpu_count() or 1


def each_in_threads[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], progress: Progress, threads: int = 8
) -> Iterator[Result]:
    """Map `work` over `items` on all cores, calling `progress` from this thread ten times a second.

    A cancel therefore acts at once even inside one long library call, whose result is then dropped.
    Threads, never processes: inside QGIS a new process opens another QGIS.
    """
    pool = ThreadPoolExecutor(min(cores(), threads))
    try:
        futures = deque(pool.submit(work, item) for item in items)
        while futures:
            progress(1 - len(futures) / len(items))
            if wait([futures[0]], timeout=0.1).done:
                yield futures.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def in_threads[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], progress: Progress = silent
) -> list[Result]:
    """All the results of `each_in_threads`, in order."""
    return list(each_in_threads(work, items, progress))


def interruptibly[Result](work: Callable[[], Result], progress: Progress) -> Result:
    """Run one long library call so that a cancel need not wait for it."""
    return in_threads(lambda call: call(), [work], progress)[0]


class _AbandonedError(Exception):
    """Ends a step whose result is no longer wanted."""


def side_by_side[Item, Result](
    work: Callable[[Item, Progress], Result], items: Sequence[Item], progress: Progress, threads: int
) -> list[Result]:
    """Do steps that report their own progress, up to `threads` at once. A cancel stops them all."""
    if threads < 2:
        return [work(item, step) for item, step in in_turn(items, progress)]
    done, abandoned = [0.0] * len(items), threading.Event()

    def step(at: int) -> Result:
        def report(fraction: float) -> None:
            if abandoned.is_set():
                raise _AbandonedError
            done[at] = max(done[at], fraction)

        return work(items[at], report)

    try:
        return list(each_in_threads(step, range(len(items)), lambda _: progress(sum(done) / len(done)), threads))
    finally:
        abandoned.set()
