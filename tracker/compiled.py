"""The decorator that compiles inner loops, and where their machine code is kept."""

import hashlib
import re
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from filelock import FileLock
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

Function = TypeVar("Function", bound=Callable[..., Any])
# Given a literal number, a callee is compiled again for that very number.
as_variable = cast(Callable[[int], int], np.int64)


def kernel(function: Function) -> Function:
    """Compile `function` on first use, without the GIL, and keep the result on disk."""
    return _compiled(function)


def brief(function: Function) -> Function:
    """A kernel that keeps the GIL: it is over before another thread could wake to take that."""
    return _compiled(function, nogil=False)


def leaf(function: Function) -> Function:
    """A kernel that makes and returns no array. It skips reference counting, which costs more than a pixel's work."""
    return _compiled(function, _nrt=False)


def inlined(function: Function) -> Function:
    """A small leaf that is copied into its callers. Handing over a tuple of arrays costs more than its own work."""
    return _compiled(function, _nrt=False, forceinline=True, nogil=False)


def part(function: Function) -> Function:
    """A private piece of a kernel, which Python must never call: it has no entry for that, so compiles sooner."""
    return _compiled(function, _nrt=False, forceinline=True, no_cpython_wrapper=True, cache=False)


def _compiled(function: Function, **options: bool) -> Function:
    # No fastmath: with it, freshly compiled code and code from the cache can round differently, and so log differently.
    options = {"cache": True, "nogil": True, "no_cfunc_wrapper": True} | options
    # numba notices edits to a kernel's own file only, so the folder is named after everything that the file imports.
    users_folder, folder = numba.config.CACHE_DIR, cache_folder() / _source_digest(function.__module__)
    numba.config.CACHE_DIR = str(folder)
    try:
        dispatcher = numba.njit(error_model="numpy", **options)(function)
    finally:
        numba.config.CACHE_DIR = users_folder
    if options["cache"]:
        dispatcher.compile = _one_process_at_a_time(dispatcher.compile, folder / f"{function.__name__}.lock")
    return cast(Function, dispatcher)


def _one_process_at_a_time(load_or_compile: Callable[[Any], Any], lock_path: Path) -> Callable[[Any], Any]:
    """The second then finds the first's work. It also keeps two from saving different code under one name."""

    def locked(signature: Any) -> Any:
        with global_compiler_lock, FileLock(lock_path):
            return load_or_compile(signature)

    return locked


class _FirstCompile(event.Listener):
    def __init__(self, action: Callable[[], object]) -> None:
        self._actions = [action]

    def on_start(self, _: object) -> None:
        if self._actions:
            self._actions.pop()()

    def on_end(self, _: object) -> None:
        pass


def on_compiling(action: Callable[[], object]) -> AbstractContextManager[object]:
    """Within this, do something once if any kernel is not found in the cache."""
    return event.install_listener("numba:compile", _FirstCompile(action))


@cache
def cache_folder() -> Path:
    """NUMBA_CACHE_DIR, else the user's cache; on a read-only system, a folder that lasts for this process."""
    folder = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("roadshape"))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return Path(_scratch_folder().name)
    return folder


@cache
def _scratch_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="roadshape-")


@cache
def _source_digest(module: str) -> str:
    path = Path(__file__).parent.joinpath(*module.split(".")[1:]).with_suffix(".py")
    source = path.read_text(encoding="utf-8")
    imported = re.findall(r"^from (tracker\.[\w.]+) import", source, re.MULTILINE)
    return hashlib.sha256("".join([source, *map(_source_digest, imported)]).encode()).hexdigest()[:12]
