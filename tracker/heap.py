"""Keep a long run's memory level. glibc gives each thread a heap of its own, and each keeps what it once held."""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """For a whole process, before it starts a thread."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def give_back() -> None:
    """Return to the system what has been freed."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
