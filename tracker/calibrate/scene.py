"""A scene: the camera, counting lines and regions of one view, as kept in scene.toml."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from tracker.calibrate.scene_format import (
    MAX_SCENE_BYTES,
    CalibrationTable,
    KnownTable,
    SiteTable,
    validate_scene,
    zone_named,
)
from tracker.calibrate.text_file import read_text_file
from tracker.calibrate.toml_edit import edit_toml
from tracker.errors import InputError
from tracker.geometry.camera import Camera, resize_pixels

Size = tuple[int, int]
Pixels = tuple[tuple[float, ...], ...]

# Encoders round a scaled picture to even sizes or whole blocks, which alters its shape a little.
SHAPE_TOLERANCE = 0.015


@dataclass(frozen=True)
class Line:
    """A counting line. A vehicle that has the first pixel on its left as it crosses goes `forward`."""

    name: str
    pixels: Pixels
    forward: str = "forward"
    backward: str = "backward"
    leg: str | None = None  # the point of the compass, if it lies across that leg of a junction
    one_way: bool = False  # whether going backward is going the wrong way


@dataclass(frozen=True)
class Lane:
    name: str
    pixels: Pixels  # its outline on the road


@dataclass(frozen=True)
class Scene:
    camera: Camera | None = None
    lines: list[Line] = field(default_factory=list)
    watch: list[Pixels] = field(default_factory=list)
    ignore: list[Pixels] = field(default_factory=list)
    known: KnownTable = field(default_factory=KnownTable)
    points: Pixels = ()  # the (u, v, x_m, y_m) behind the camera, in its picture and the user's own axes
    image_size: Size | None = None  # the picture that lines and regions were drawn on; None means the camera's
    pixel_aspect: float | None = None  # of that picture; None means square
    site: SiteTable = field(default_factory=SiteTable)
    lanes: list[Lane] = field(default_factory=list)
    calibration: CalibrationTable | None = None  # what the camera rests on, if traffic or facts had a part
    text: str = field(default="", compare=False, repr=False)  # the file as it was read, for its comments

    def fitted_to(self, size: Size, pixel_aspect: float = 1.0) -> Self:
        """This scene in the pixels of a video of `size`, each `pixel_aspect` times as wide as it is high."""
        scene = self
        drawn_size, drawn_aspect = self._drawn_on() or (size, pixel_aspect)
        if self.camera and self.camera.image_size != size:
            _require_same_shape(self.camera.image_size, self.camera.pixel_aspect, size, pixel_aspect)
            points = np.array(self.points).reshape(-1, 4)
            points[:, :2] = resize_pixels(points[:, :2], self.camera.image_size, size)
            scene = replace(scene, camera=self.camera.resized(size), points=_rows(points))
        if drawn_size != size:
            _require_same_shape(drawn_size, drawn_aspect, size, pixel_aspect)

            def scaled(pixels: Pixels) -> Pixels:
                return _rows(resize_pixels(pixels, drawn_size, size))

            distances = [d.model_copy(update={"pixels": scaled(d.pixels)}) for d in self.known.distance or []]
            scene = replace(
                scene,
                known=self.known.model_copy(update={"distance": distances or None}),
                lines=[replace(line, pixels=scaled(line.pixels)) for line in self.lines],
                lanes=[replace(lane, pixels=scaled(lane.pixels)) for lane in self.lanes],
                watch=[scaled(region) for region in self.watch],
                ignore=[scaled(region) for region in self.ignore],
                image_size=size if self.image_size else None,
                pixel_aspect=float(pixel_aspect) if self.image_size and pixel_aspect != 1 else None,
            )
        scene._require_in_picture(size)
        return scene

    def with_camera(
        self, camera: Camera | None, points: ArrayLike = (), calibration: CalibrationTable | None = None
    ) -> Self:
        """The same lines and regions with another camera, and the (u, v, x_m, y_m) rows that it came from."""
        scene = replace(self, camera=camera, points=_rows(points), calibration=calibration)
        has_pixels = self.lines or self.lanes or self.watch or self.ignore or self.known.distance
        drawn = self._drawn_on() if has_pixels else None
        if drawn and not self.image_size and (camera is None or camera.image_size != drawn[0]):
            # Only the old camera said which picture the lines were drawn on.
            return replace(scene, image_size=drawn[0], pixel_aspect=None if drawn[1] == 1 else drawn[1])
        return scene

    def in_zone(self, time_zone: str | None) -> Self:
        """The same scene in another time zone, if one is named."""
        if time_zone is None:
            return self
        try:
            return replace(self, site=self.site.model_copy(update={"time_zone": zone_named(time_zone)}))
        except ValueError as error:
            raise InputError(f"--time-zone: {error}") from None

    def to_toml(self) -> str:
        """The file that was read, with only what has changed rewritten."""
        return edit_toml(self.text, parse_scene(self.text)._tables(), self._tables())

    def _drawn_on(self) -> tuple[Size, float] | None:
        if self.image_size:
            return self.image_size, self.pixel_aspect or 1.0
        return (self.camera.image_size, self.camera.pixel_aspect) if self.camera else None

    def _require_in_picture(self, size: Size) -> None:
        advice = (
            f"lies outside the {size[0]}x{size[1]} picture; if it was drawn on a picture of another size, "
            "put image_size = [width, height] at the top of the scene"
        )
        for line in self.lines:
            start, end = np.rint(line.pixels).astype(int).tolist()
            if not cv2.clipLine((-1, -1, size[0] + 2, size[1] + 2), start, end)[0]:
                raise InputError(f"The scene's line {line.name!r} {advice}")
        for number, distance in enumerate(self.known.distance or [], 1):
            if (np.max(distance.pixels, 0) > size).any() or np.min(distance.pixels) < -1:
                raise InputError(f"The scene's [[known.distance]] number {number} {advice}")
        for number, region in enumerate(self.watch, 1):
            if (np.min(region, 0) >= size).any() or (np.max(region, 0) < 0).any():
                raise InputError(f"The scene's [[watch]] number {number} {advice}")

    def _tables(self) -> dict[str, Any]:
        """The scene as TOML values; None stands for a key that is left out."""
        return {
            "image_size": _plain(self.image_size),
            "pixel_aspect": self.pixel_aspect,
            "camera": self.camera and _camera_table(self.camera, self.points),
            "known": self.known.model_dump(mode="json", exclude_none=True) or None,
            "calibration": self.calibration and self.calibration.model_dump(mode="json", exclude_defaults=True),
            "site": self.site.model_dump(exclude_none=True) or None,
            "line": [_line_table(line) for line in self.lines] or None,
            "lane": [{"name": lane.name, "pixels": _plain(lane.pixels)} for lane in self.lanes] or None,
            "watch": [{"pixels": _plain(region)} for region in self.watch] or None,
            "ignore": [{"pixels": _plain(region)} for region in self.ignore] or None,
        }


def read_scene(path: str | Path) -> Scene:
    return parse_scene(read_text_file(Path(path), MAX_SCENE_BYTES), str(path))


def parse_scene(text: str, name: str = "scene.toml") -> Scene:
    """`name` is what messages call the text."""
    file = validate_scene(text, name)
    return Scene(
        camera=file.camera.to_camera() if file.camera else None,
        lines=[Line(**line.model_dump()) for line in file.line],
        watch=[tuple(region.pixels) for region in file.watch],
        ignore=[tuple(region.pixels) for region in file.ignore],
        known=file.known,
        calibration=file.calibration if file.camera else None,
        site=file.site,
        lanes=[Lane(lane.name, tuple(lane.pixels)) for lane in file.lane],
        points=tuple(file.camera.points) if file.camera else (),
        image_size=file.image_size,
        pixel_aspect=file.pixel_aspect,
        text=text,
    )


def _require_same_shape(size: Size, aspect: float, video_size: Size, video_aspect: float) -> None:
    stored = (size[0] / size[1]) / (video_size[0] / video_size[1])
    displayed = stored * aspect / video_aspect
    if abs(displayed - 1) > SHAPE_TOLERANCE:
        raise InputError(
            f"The scene is for a {_size_name(size, aspect)} picture, but the video is "
            f"{_size_name(video_size, video_aspect)}, which is another shape; make a scene for this video"
        )


def _size_name(size: Size, aspect: float) -> str:
    return f"{size[0]}x{size[1]}" + ("" if aspect == 1 else f" (pixel_aspect {float(aspect):.4g})")


def _rows(values: ArrayLike) -> Pixels:
    return tuple(tuple(row) for row in np.asarray(values, float).tolist())


def _plain(value: Any) -> Any:
    """Tuples, arrays and numpy scalars as the lists and numbers that TOML has."""
    return np.asarray(value).tolist()


def _line_table(line: Line) -> dict[str, Any]:
    named = {key: name for key, name in [("forward", line.forward), ("backward", line.backward)] if name != key}
    roles = {key: value for key, value in [("leg", line.leg), ("one_way", line.one_way)] if value}
    return {"name": line.name, "pixels": _plain(line.pixels), **named, **roles}


def _camera_table(camera: Camera, points: Pixels) -> dict[str, Any]:
    table = {key: _plain(value) for key, value in asdict(camera).items()}
    implied = {"pixel_aspect": 1.0, "origin_m": [0.0, 0.0], "metric": True, "moved": False}
    table = {key: value for key, value in table.items() if value != implied.get(key)}
    return {**table, "points": _plain(points) or None}
