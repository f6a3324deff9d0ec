"""The ways that YOLOX and Ultralytics models take a picture and lay out their boxes."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from tracker.detect.boxes import BICYCLE, BUS, CAR, KINDS, MOTORCYCLE, PERSON, TRUCK, Boxes

LEAST_SCORE = 0.1
STRIDES = ((8, 16, 32), (8, 16, 32, 64))
COCO_CLASSES = 80
COCO_NAMES = {0: "person", 1: "bicycle", 2: "car", 3: "motorcycle", 5: "bus", 7: "truck"}
NAMES = {
    PERSON: ("person", "people", "pedestrian"),
    BICYCLE: ("bicycle", "bike", "cyclist"),
    MOTORCYCLE: ("motorcycle", "motorbike", "motor"),
    CAR: ("car", "van", "pickup", "vehicle"),
    BUS: ("bus", "vehicle"),
    TRUCK: ("truck", "lorry", "van", "pickup", "vehicle"),
}
EXPECTED = (
    "Expected an ONNX detector that takes one picture as (1, 3, height, width), and gives YOLOX's "
    "(1, anchors, 5 + classes), or Ultralytics' (1, 4 + classes, anchors) or (1, boxes, 6)."
)

# From a model's output: the edges of its likely boxes, and their scores for the classes with these numbers.
Reader = Callable[[np.ndarray, list[int]], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Layout:
    is_rgb: bool  # red first and from 0 to 1; or else blue first and from 0 to 255
    read: Reader
    classes: list[int]  # the model's own numbers, of those that are of use
    kinds: np.ndarray  # (classes, KINDS): whether one stands for the other

    def tensor(self, bgr: np.ndarray) -> np.ndarray:
        planes = np.ascontiguousarray(bgr.transpose(2, 0, 1)[None, :: -1 if self.is_rgb else 1], np.float32)
        return planes / 255 if self.is_rgb else planes

    def boxes(self, output: np.ndarray) -> Boxes:
        """Many may be of one thing."""
        edges, scores = self.read(output[0], self.classes)
        boxes = Boxes(edges.astype(float), (scores[..., None] * self.kinds).max(1).astype(float))
        return boxes.where(np.isfinite(edges).all(1) & (boxes.scores.max(1) > LEAST_SCORE))


def layout_of(output: np.ndarray, size: tuple[int, int], metadata: Mapping[str, str]) -> Layout:
    """From what a model gave for an empty picture of this size. A ValueError says why it is none that we know."""
    if metadata.get("task", "detect") != "detect":
        raise ValueError(f"its task is {metadata['task'][:20]!r}, not 'detect'")
    names = _names(metadata)
    _, rows, columns = output.shape if output.ndim == 3 else (0, 0, 0)
    grids = {len(grid): grid for grid in (_grid(size, strides) for strides in STRIDES)}
    read: Reader
    if columns == 6 and len(names) > (rows in grids) and "detr" not in metadata.get("description", "").lower():
        is_rgb, read, count = True, _end_to_end, len(names)
    elif rows in grids and columns > 5 and "stride" not in metadata:
        # Centres are offsets within a cell, unless the model was exported to add the cell's place itself.
        is_decoded = np.median(output[0, :, 0]) > size[0] / 4
        is_rgb, read, count = False, partial(_yolox, None if is_decoded else grids[rows]), columns - 5
    elif columns in grids and rows > 4:
        is_rgb, read, count = True, _ultralytics, rows - 4
    else:
        raise ValueError(f"its output is {output.shape} for a picture of {size[0]}x{size[1]}")
    if count != (len(names) or COCO_CLASSES):
        raise ValueError(f"it has {count} classes, which are not COCO's {COCO_CLASSES} and not named in its metadata")
    named = {
        number: [name in NAMES[kind] for kind in range(len(KINDS))] for number, name in (names or COCO_NAMES).items()
    }
    classes = [number for number, kinds in named.items() if any(kinds)]
    if not any(named[number][CAR] for number in classes):
        raise ValueError(f"none of its classes is named {', '.join(NAMES[CAR][:-1])} or {NAMES[CAR][-1]}")
    return Layout(is_rgb, read, classes, np.array([named[number] for number in classes]))


def _names(metadata: Mapping[str, str]) -> dict[int, str]:
    """Ultralytics writes them as Python would print a dictionary."""
    try:
        return {k: str(name).lower() for k, name in enumerate(ast.literal_eval(metadata.get("names", "{}")).values())}
    except (ValueError, SyntaxError, AttributeError):
        raise ValueError("the names in its metadata are not like {0: 'person', 1: 'car'}") from None


def _grid(size: tuple[int, int], strides: tuple[int, ...]) -> np.ndarray:
    """Each anchor's column, row and stride."""
    cells = [np.mgrid[: size[1] // stride, : size[0] // stride, stride : stride + 1] for stride in strides]
    return np.concatenate([cell.reshape(3, -1).T[:, [1, 0, 2]] for cell in cells])


def _yolox(grid: np.ndarray | None, output: np.ndarray, classes: list[int]) -> tuple[np.ndarray, np.ndarray]:
    likely = np.flatnonzero(output[:, 4] > LEAST_SCORE)
    rows = output[likely].astype(float)
    centres, sides = rows[:, :2], rows[:, 2:4]
    if grid is not None:
        centres, sides = (centres + grid[likely, :2]) * grid[likely, 2:], np.exp(sides) * grid[likely, 2:]
    return _edges(centres, sides), rows[:, 4:5] * rows[:, 5:][:, classes]


def _ultralytics(output: np.ndarray, classes: list[int]) -> tuple[np.ndarray, np.ndarray]:
    scores = output[4:][classes].T
    likely = scores.max(1) > LEAST_SCORE
    return _edges(output[:2].T[likely], output[2:4].T[likely]), scores[likely]


def _end_to_end(output: np.ndarray, classes: list[int]) -> tuple[np.ndarray, np.ndarray]:
    return output[:, :4], output[:, 4:5] * (output[:, 5:] == classes)


def _edges(centres: np.ndarray, sides: np.ndarray) -> np.ndarray:
    return np.hstack([centres - sides / 2, centres + sides / 2])
