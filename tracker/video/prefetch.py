"""Runs a generator a few items ahead, in another thread."""

from collections import deque
from collections.abc import Generator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import closing, nullcontext
from typing import TypeVar

Item = TypeVar("Item")
BURST = 8


def prefetched(
    items: Generator[Item, None, None], ahead: int, helper: Executor | None = None
) -> Generator[Item, None, None]:
    """The same items (never None) and errors. Closing it stops the work, and then closes `items`.

    A `helper` must have one thread; without one, it starts its own.
    """
    queue: deque[Future[Item | None]] = deque()
    with closing(items), nullcontext(helper) if helper else ThreadPoolExecutor(1, "decoder") as worker:
        try:
            while True:
                if len(queue) <= max(ahead - BURST, ahead / 2):  # waking a thread costs as much as a small frame
                    queue.extend(worker.submit(next, items, None) for _ in range(ahead - len(queue)))
                item = queue[0].result()
                queue.popleft()
                if item is None:
                    return
                yield item
        finally:
            wait([future for future in reversed(queue) if not future.cancel()])
