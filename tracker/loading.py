"""For imports and compiling, where most objects are kept and searching them for garbage costs a fifth of the time."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

NEW_OBJECTS = 100_000  # between searches; Python's own figure is 700


@contextmanager
def seldom_collecting() -> Iterator[None]:
    thresholds = gc.get_threshold()
    gc.set_threshold(NEW_OBJECTS)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


@contextmanager
def loading() -> Iterator[None]:
    """For a command's imports, which wait until it is called so that help comes at once. They are never searched."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
