"""A run's folder: what it is called, and which of its files are ours to replace."""

import itertools
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from filelock import FileLock, Timeout

from tracker.errors import InputError
from tracker.log.export import table_files
from tracker.log.people import PEOPLE_NAME
from tracker.log.reader import Log
from tracker.log.schema import LOG_NAME, writing
from tracker.log.writer import remove_log

SCENE_NAME, VIDEO_NAME, MASKS_NAME, PICTURES_NAME = "scene.toml", "video.mp4", "masks", "pictures"
CLIPS_NAME, LOCK_NAME = "clips", ".lock"
_FOLDER_SUFFIXES = {MASKS_NAME: ".png", PICTURES_NAME: ".jpg", CLIPS_NAME: ".mp4"}


def default_folder(name: str, will_do: Callable[[Path], bool]) -> Path:
    """The first of runs/NAME, runs/NAME-2 and so on that is free, or that `will_do` though it is not."""
    folders = (Path("runs", name if number == 1 else f"{name}-{number}") for number in itertools.count(1))
    with writing(Path("runs")):
        return next(folder for folder in folders if not folder.exists() or will_do(folder))


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out of a folder, which is made if need be. The system lifts the lock when a process dies."""
    lock = FileLock(folder / LOCK_NAME, blocking=False)
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"Another run is writing to {folder}. Stop it, or choose another --out.") from None
    try:
        yield
    finally:
        lock.release()


class RunFolder:
    """Checks at once that `outputs` can go in `path`, and deletes nothing until `prepare` is called.

    Unless it is to be overwritten, a run that is there already is carried on. Use it in a `with` statement.
    """

    def __init__(
        self, path: Path, outputs: Iterable[str], sources: Sequence[Path], scene: Path | None, overwrite: bool
    ) -> None:
        self._held = ExitStack()
        self.path, self.log_path = path, path / LOG_NAME
        with writing(path):
            if path.exists() and not path.is_dir():
                raise InputError(f"{path} is a file; --out takes a folder.")
            self._has_log = self.log_path.exists()
            self.carries_on = self._has_log and not overwrite and self._has_begun()
            self._earlier = self._earlier_outputs() if self._has_log else set()
            if self.carries_on:
                outputs = {*outputs, *self._earlier - set(table_files())} | {
                    n for n in self._earlier if (path / n).exists()
                }
            # A scene that the user keeps in this folder stays theirs, untouched.
            theirs = {SCENE_NAME} if scene and _is_same(scene, path / SCENE_NAME) else set()
            self.outputs = set(outputs) - theirs
            self.writes_scene = SCENE_NAME in self.outputs
            self._earlier -= theirs
            names = self.outputs | self._earlier
            if source := next((each for each in sources if any(_is_same(each, path / name) for name in names)), None):
                raise InputError(f"The results would replace {source} itself. Choose another --out.")
            if taken := next(self.files(self.outputs - self._earlier), None):
                raise InputError(f"{taken} is in the way, and not part of a run. Move it, or choose another --out.")
            tempfile.TemporaryFile(dir=next(p for p in (path, *path.parents) if p.exists())).close()

    def __enter__(self) -> Self:
        if self._has_log:
            self._held.enter_context(locked(self.path))
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def prepare(self) -> None:
        """Remove an earlier run that is to be overwritten, and make the folders that this one needs."""
        if not self._has_log:
            self._held.enter_context(locked(self.path))
        with writing(self.path):
            if self._has_log and not self.carries_on:
                for file in list(self.files(self._earlier)):
                    file.unlink()
                for name in self._earlier & _FOLDER_SUFFIXES.keys():
                    with suppress(OSError):  # it holds someone else's files too
                        (self.path / name).rmdir()
                remove_log(self.log_path)
            for name in ("", *self.outputs & _FOLDER_SUFFIXES.keys()):
                (self.path / name).mkdir(parents=True, exist_ok=True)

    def remove_pictures_after(self, vehicle_id: int) -> None:
        with writing(self.path):
            for file in list(self.files(self.outputs & {PICTURES_NAME})):
                if int(file.stem) > vehicle_id:
                    file.unlink()

    def save_mask(self, frame: int, mask: np.ndarray) -> None:
        self._save_image(MASKS_NAME, f"{frame:06d}", mask, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE)

    def save_picture(self, vehicle_id: int, bgr: np.ndarray) -> Path:
        return self._save_image(PICTURES_NAME, str(vehicle_id), bgr)

    def _save_image(self, kind: str, stem: str, image: np.ndarray, *settings: int) -> Path:
        path = self.path / kind / (stem + _FOLDER_SUFFIXES[kind])
        with writing(path):  # cv2.imwrite gives no reason when it fails
            path.write_bytes(cv2.imencode(path.suffix, image, settings)[1].tobytes())
        return path

    def _has_begun(self) -> bool:
        """A run that was killed in its first moment leaves a log with nothing in it."""
        with Log(self.log_path) as log:
            return bool(log.value("SELECT count(*) FROM sources"))

    def _earlier_outputs(self) -> set[str]:
        optional = {SCENE_NAME, VIDEO_NAME, PEOPLE_NAME, *_FOLDER_SUFFIXES}
        with Log(self.log_path) as log:
            return optional.intersection(log.settings["outputs"]).union(table_files())

    def files(self, names: Iterable[str]) -> Iterator[Path]:
        """The files that exist under these output names."""
        for name in sorted(names):
            if name in _FOLDER_SUFFIXES and (self.path / name).is_dir():
                yield from (f for f in (self.path / name).glob("*" + _FOLDER_SUFFIXES[name]) if f.stem.isdigit())
            elif (self.path / name).exists():
                yield self.path / name


def _is_same(given: Path, other: Path) -> bool:
    return other.exists() and given.samefile(other)
