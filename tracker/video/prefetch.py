"""Runs a generator a few items ahead, in another thread."""

from collections import deque
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar

Item = TypeVar("Item")


def prefetched(items: Generator[Item, None, None], ahead: int) -> Generator[Item, None, None]:
    """The same items (never None) and errors. Closing it stops the thread, and then closes `items`."""
    with closing(items):
        worker = ThreadPoolExecutor(1, "decoder")
        try:
            queue = deque(worker.submit(next, items, None) for _ in range(ahead))
            while (item := queue.popleft().result()) is not None:
                if len(queue) < ahead / 2:  # in bursts, as waking a thread costs about as much as a small frame
                    queue.extend(worker.submit(next, items, None) for _ in range(ahead - len(queue)))
                yield item
        finally:
            worker.shutdown(cancel_futures=True)
