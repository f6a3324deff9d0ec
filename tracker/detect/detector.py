"""A user's model file as a finder of vehicles and people."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, final

from tracker.detect.boxes import Boxes
from tracker.detect.layouts import EXPECTED
from tracker.detect.mosaic import Tile, in_frame, mosaic
from tracker.detect.network import Network
from tracker.errors import InputError
from tracker.video.frame import Frame

MOST_BYTES = 2**31  # the format's own limit


@final
class Detector:
    """An ONNX model in YOLOX's or Ultralytics' layout. It goes to another process as its path."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).absolute()
        self.digest = hashlib.sha256(_read(self.path)).hexdigest()
        network = _network(self.path, self.digest)
        self.size, self.knows_people = network.size, network.knows_people

    def find(self, frame: Frame, tiles: Sequence[Tile]) -> Boxes:
        """What the tiles' windows show, in the frame's pixels. Their places lie within `size`."""
        boxes = _network(self.path, self.digest).boxes(mosaic(frame, tiles, self.size))
        return in_frame(boxes, tiles, frame.size)


def detector_options(path: str | Path | None, people: bool) -> tuple[dict[str, Any], dict[str, Any]]:
    """The tracker's options for these of a run, and what the run's log keeps of them."""
    detector = None if path is None else Detector(path)
    if people and not detector:
        raise InputError("Counting people needs a detector: add --detector FILE.")
    if people and detector and not detector.knows_people:
        raise InputError(f"{path} cannot count people: none of its classes is named person or pedestrian.")
    return {"detector": detector, "people": people}, {"detector": detector and detector.digest, "people": people}


@lru_cache(maxsize=4)
def _network(path: Path, digest: str) -> Network:
    model = _read(path)
    if hashlib.sha256(model).hexdigest() != digest:
        raise InputError(f"The detector {path} is not the file that the run began with.")
    try:
        return Network(model)
    except ValueError as error:
        raise InputError(f"Cannot use {path} as a detector: {error}. {EXPECTED}") from None


def _read(path: Path) -> bytes:
    try:
        if not 0 < path.stat().st_size < MOST_BYTES:
            raise InputError(f"Cannot use {path} as a detector: it is empty, or over 2 GB. {EXPECTED}")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the detector {path}: {error.strerror}.") from None
