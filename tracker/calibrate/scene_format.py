"""What a scene file may hold, and a plain message for one that holds something else."""

import difflib
import re
import tomllib
import zoneinfo
from functools import cache
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, ValidationError, model_validator
from pydantic_core import ErrorDetails

from tracker.calibrate.fleet import FLEETS
from tracker.calibrate.mount import MOUNT
from tracker.errors import InputError
from tracker.geometry.camera import PARAMETER_NAMES, Camera

MAX_SCENE_BYTES = 1_000_000
MAX_TABLES = 200
MAX_FACTS = 20
MAX_CORNERS = 1000
MAX_POINTS = 1000
MAX_PIXEL = 100_000
MAX_COORDINATE_M = 1e8
CAMERA_HEIGHT_RANGE_M = (0.1, 2000.0)
FOCAL_RANGE_WIDTHS = (0.05, 200.0)

Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Bounded = Annotated[Number, Field(ge=-MAX_COORDINATE_M, le=MAX_COORDINATE_M)]
Coordinate = Annotated[Number, Field(ge=-MAX_PIXEL, le=MAX_PIXEL)]
Pixel = tuple[Coordinate, Coordinate]
Span = tuple[Pixel, Pixel]
Side = Annotated[int, Field(gt=1, le=MAX_PIXEL)]
Aspect = Annotated[Number, Field(ge=0.1, le=10)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]

COMPASS = ("north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest")


def compass_point(name: str) -> str | None:
    """The point of the compass that a name such as "North-East" or "NE" stands for."""
    letters = re.sub(r"[-_ ]", "", name.lower())
    initials = ("n", "ne", "e", "se", "s", "sw", "w", "nw")
    return next((point for point, short in zip(COMPASS, initials, strict=True) if letters in (point, short)), None)


def _leg_named(name: str) -> str:
    if point := compass_point(name):
        return point
    raise ValueError(f"leg is one of {', '.join(COMPASS)}; found {name[:60]!r}")


@cache
def zone_named(name: str) -> str:
    """A time zone's name as the IANA database spells it."""
    zones = {zone.lower(): zone for zone in sorted(zoneinfo.available_timezones())}
    key = name.strip().lower().replace(" ", "_")[:80]
    if key in zones:
        return zones[key]
    close = [each for each in zones if each.endswith(f"/{key}")] or difflib.get_close_matches(key, zones, 1, 0.8)
    advice = f"did you mean {zones[close[0]]}?" if close else "use a name such as Europe/London or America/Chicago"
    raise ValueError(f"there is no time zone {name[:60]!r}; {advice}")


def _region_named(name: str) -> str:
    if (key := re.sub(r"[-_ ]+", "-", name.lower())) in FLEETS:
        return key
    raise ValueError(f"region is {' or '.join(map(repr, FLEETS))}, and is left out elsewhere; found {name[:60]!r}")


def _grid_named(name: str) -> str:
    if code := re.fullmatch(r"(?:EPSG\s*:?\s*)?(\d{4,6})", name, re.IGNORECASE):
        return f"EPSG:{code[1]}"
    raise ValueError(f'map_grid is an EPSG code such as "EPSG:25832"; found {name[:60]!r}')


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class CameraTable(_Table):
    image_size: tuple[Side, Side]
    focal_px: Number
    pixel_aspect: Aspect = 1.0
    principal_point: Pixel | None = None
    distortion: Annotated[list[Bounded], Field(max_length=5)] = []
    rotation: tuple[Bounded, Bounded, Bounded]
    translation: tuple[Bounded, Bounded, Bounded]
    origin_m: tuple[Bounded, Bounded] = (0.0, 0.0)
    metric: bool = True
    covariance: list[list[Number]] | None = None
    points: Annotated[list[tuple[Coordinate, Coordinate, Bounded, Bounded]], Field(max_length=MAX_POINTS)] = []

    def to_camera(self) -> Camera:
        width, height = self.image_size
        k1, k2, p1, p2, k3 = [*self.distortion, 0.0, 0.0, 0.0, 0.0, 0.0][:5]
        return Camera(
            **self.model_dump(exclude={"principal_point", "distortion", "covariance", "points"}),
            principal_point=self.principal_point or ((width - 1) / 2, (height - 1) / 2),
            distortion=(k1, k2, p1, p2, k3),
            covariance=None if self.covariance is None else np.array(self.covariance),
        )

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.covariance is not None:
            _check_covariance(self.covariance, len(PARAMETER_NAMES))
        if reason := why_impossible(self.to_camera()):
            raise ValueError(reason)
        return self


class DistanceTable(_Table):
    pixels: tuple[Pixel, Pixel]
    length_m: Annotated[Number, Field(ge=0.1, le=2000)]

    @model_validator(mode="after")
    def _has_two_ends(self) -> Self:
        if self.pixels[0] == self.pixels[1]:
            raise ValueError("both ends in pixels are the same place")
        return self


class VehicleTable(_Table):
    vehicle_id: Annotated[int, Field(strict=True, gt=0, lt=2**63)]
    length_m: Annotated[Number, Field(ge=0.5, le=200)] | None = None
    speed_kmh: Annotated[Number, Field(ge=1, le=400)] | None = None
    speed_mph: Annotated[Number, Field(ge=1, le=250)] | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.length_m or self.speed_kmh or self.speed_mph) or (self.speed_kmh and self.speed_mph):
            raise ValueError("give its length_m, or one of speed_kmh and speed_mph, or both length and speed")
        return self


class KnownTable(_Table):
    """Facts about the site that calibration leans on."""

    region: Annotated[Name, AfterValidator(_region_named)] | None = None
    camera_height_m: Annotated[Number, Field(ge=CAMERA_HEIGHT_RANGE_M[0], le=CAMERA_HEIGHT_RANGE_M[1])] | None = None
    field_of_view_deg: Annotated[Number, Field(ge=2, le=150)] | None = None  # from the left edge to the right
    lane_width_m: Annotated[Number, Field(ge=1, le=50)] | None = None
    dash_spacing_m: Annotated[Number, Field(ge=0.5, le=100)] | None = None  # from the start of one to that of the next
    distance: Annotated[list[DistanceTable], Field(max_length=MAX_FACTS)] | None = None
    vehicle: Annotated[list[VehicleTable], Field(max_length=MAX_FACTS)] | None = None


class CalibrationTable(_Table):
    """What the scene's camera rests on. The traffic's part is kept apart, so that facts can be added or changed later.

    Spans are two places in the picture, as shares of its width and height.
    """

    rests_on: list[Name] = []
    why_not: str | None = None  # why it gives no metres
    vehicles: Annotated[int, Field(ge=0)] = 0
    mount: (
        Annotated[list[Annotated[Number, Field(ge=-20, le=20)]], Field(min_length=MOUNT, max_length=MOUNT)] | None
    ) = None
    covariance: list[list[Number]] | None = None
    ways: Annotated[list[Span], Field(max_length=MAX_TABLES)] = []  # that vehicles drove
    lane: Span | None = None  # across one lane
    dash: Span | None = None  # from one dash to the next

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.mount:
            _check_covariance(self.covariance or [], MOUNT)
        return self


class SiteTable(_Table):
    """Facts about the site that a study needs."""

    name: Name | None = None
    time_zone: Annotated[Name, AfterValidator(zone_named)] | None = None
    north_deg: Annotated[Number, Field(ge=-360, le=360)] | None = None  # anticlockwise from +x, like a heading
    speed_limit_kmh: Annotated[Number, Field(gt=0, le=300)] | None = None
    speed_limit_mph: Annotated[Number, Field(gt=0, le=200)] | None = None
    map_grid: Annotated[Name, AfterValidator(_grid_named)] | None = None
    intersection_id: Annotated[int, Field(strict=True, gt=0)] | None = None
    length_bands_m: Annotated[list[Annotated[Number, Field(gt=0, le=100)]], Field(max_length=20)] | None = None

    @model_validator(mode="after")
    def _has_one_limit(self) -> Self:
        if self.speed_limit_kmh and self.speed_limit_mph:
            raise ValueError("give speed_limit_kmh or speed_limit_mph, not both")
        return self


class LineTable(_Table):
    name: Name
    pixels: tuple[Pixel, Pixel]
    forward: Name = "forward"
    backward: Name = "backward"
    leg: Annotated[Name, AfterValidator(_leg_named)] | None = None
    one_way: bool = False

    @model_validator(mode="after")
    def _has_two_sides(self) -> Self:
        if self.pixels[0] == self.pixels[1]:
            raise ValueError("both ends in pixels are the same place")
        if self.forward == self.backward:
            raise ValueError("forward and backward have the same name")
        return self


class RegionTable(_Table):
    name: Name | None = None
    pixels: Annotated[list[Pixel], Field(min_length=3, max_length=MAX_CORNERS)]

    @model_validator(mode="after")
    def _has_area(self) -> Self:
        if np.linalg.matrix_rank(np.subtract(self.pixels, self.pixels[0])) < 2:
            raise ValueError("pixels all lie on one line, so they enclose nothing")
        return self


class LaneTable(RegionTable):
    name: Name


class SceneFile(_Table):
    image_size: tuple[Side, Side] | None = None
    pixel_aspect: Aspect | None = None
    camera: CameraTable | None = None
    known: KnownTable = KnownTable()
    calibration: CalibrationTable | None = None
    site: SiteTable = SiteTable()
    line: Annotated[list[LineTable], Field(max_length=MAX_TABLES)] = []
    lane: Annotated[list[LaneTable], Field(max_length=MAX_TABLES)] = []
    watch: Annotated[list[RegionTable], Field(max_length=MAX_TABLES)] = []
    ignore: Annotated[list[RegionTable], Field(max_length=MAX_TABLES)] = []

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [line.name for line in self.line]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"two lines are named {name!r}; give each its own name")
        legs = [line.leg for line in self.line if line.leg]
        if twice := next((leg for leg in legs if legs.count(leg) > 1), None):
            raise ValueError(f"two lines are the {twice} leg; draw one line across the whole of each leg")
        return self


_TABLES: dict[str, type[_Table]] = {
    "": SceneFile,
    "camera": CameraTable,
    "known": KnownTable,
    "line": LineTable,
    "site": SiteTable,
    "lane": LaneTable,
    "watch": RegionTable,
    "ignore": RegionTable,
    "known.distance": DistanceTable,
    "known.vehicle": VehicleTable,
    "calibration": CalibrationTable,
}
_FORMS = {
    "camera": "a table that starts with [camera]",
    "known": "a table that starts with [known]",
    "line": "tables that each start with [[line]], in double brackets",
    "site": "a table that starts with [site]",
    "lane": "tables that each start with [[lane]], in double brackets",
    "watch": "tables that each start with [[watch]], in double brackets",
    "ignore": "tables that each start with [[ignore]], in double brackets",
    "distance": "tables that each start with [[known.distance]], in double brackets",
    "vehicle": "tables that each start with [[known.vehicle]], in double brackets",
    "image_size": "[width, height] in whole pixels",
    "principal_point": "[u, v]",
    "distortion": "up to five numbers, [k1, k2, p1, p2, k3]",
    "rotation": "three numbers, a Rodrigues vector",
    "translation": "three numbers",
    "origin_m": "[x, y]",
    "points": "a list of [u, v, x_m, y_m]",
    "pixels": "a list of [u, v]: two for a line, three or more for a region",
}
_SLIPS = {  # in a line that is not TOML, as `repr` shows it
    r"\\xa0": "It has a no-break space, as text copied from a page does; type a plain one.",
    r"[\u2018-\u201e]": 'Use straight quotes: ".',
    r"= *\d+,\d": "Write decimals with a point.",
    r"= *[\d.]+ *[a-z°]": "Give the number alone, in the unit that the key names.",
}


def validate_scene(text: str, name: str) -> SceneFile:
    try:
        return SceneFile.model_validate(tomllib.loads(text))
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and the spelling is the cause.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise InputError(f"{name}: {_describe(first)}") from None
    except (ValueError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        culprit = ": " + repr(text.split("\n")[int(place[1]) - 1].strip()[:80]) if place else ""
        hint = next((f". {hint}" for pattern, hint in _SLIPS.items() if re.search(pattern, culprit)), "")
        raise InputError(f"{name} is not valid TOML: {error}{culprit}{hint}") from None


def why_impossible(camera: Camera) -> str | None:
    """Why no real camera over a road could be this one, if so."""
    width, height = camera.image_size
    if not FOCAL_RANGE_WIDTHS[0] <= camera.focal_px / width <= FOCAL_RANGE_WIDTHS[1]:
        return f"focal_px = {camera.focal_px:g} is no lens for a picture {width} wide (it is in pixels, not mm)"
    u, v = camera.principal_point
    if not (-width <= u <= 2 * width and -height <= v <= 2 * height):
        return "principal_point is far outside the picture"
    height_m = camera.position_m[2]
    if not CAMERA_HEIGHT_RANGE_M[0] <= height_m <= CAMERA_HEIGHT_RANGE_M[1]:
        return (
            f"rotation and translation put the camera {abs(height_m):.2f} m {'below' if height_m < 0 else 'above'} "
            "the ground; they take world points (metres, z up) to the camera's axes, as in OpenCV"
        )
    samples = np.stack(np.meshgrid(np.linspace(0, width - 1, 9), np.linspace(0, height - 1, 9)), -1)
    if camera.fold_radius_squared < (0.2 * min(width, height) / camera.focal_px) ** 2:
        return "distortion is so strong that it folds the picture over itself"
    if np.isnan(camera.ground_from_image(samples)).all():
        return "rotation points the camera at the sky: it sees no ground"
    return None


def _check_covariance(rows: list[list[float]], count: int) -> None:
    if [len(row) for row in rows] != [count] * count:
        raise ValueError(f"covariance must be {count} rows of {count} numbers")
    matrix = np.array(rows)
    deviations = np.sqrt(np.abs(np.diag(matrix))) + 1e-12
    correlation = matrix / np.outer(deviations, deviations)
    if not np.allclose(correlation, correlation.T, atol=1e-6) or np.linalg.eigvalsh(correlation)[0] < -1e-6:
        raise ValueError("covariance must be symmetric, with no negative variance")


def _describe(error: ErrorDetails) -> str:
    path: list[Any] = list(error["loc"])
    table, where = "", ""
    if len(path) > 2 and (inner := f"{path[0]}.{path[1]}") in _TABLES:
        path[:2] = [inner]
    if path and path[0] in _TABLES and (len(path) > 1 or error["type"] == "value_error"):
        table = path.pop(0)
        where = f"[[{table}]] number {path.pop(0) + 1}: " if path and isinstance(path[0], int) else f"[{table}]: "
    if error["type"] == "value_error":
        return where + str(error["ctx"]["error"])
    key = path[0] if path else table
    if error["type"] == "extra_forbidden":
        return f"{where}unknown key {key[:80]!r}; {_suggest(key, table)}"
    if error["type"] == "missing" and len(path) == 1:
        return f"{where}{key} is missing"
    problem = error["msg"].replace("Input should", "should")
    if error["type"] == "too_long" and error["ctx"]["max_length"] >= MAX_TABLES:
        return f"{where}{key} has more than the limit of {error['ctx']['max_length']} entries"
    if key in _FORMS and "_than" not in error["type"]:
        problem = f"should be {_FORMS[key]}"
    elif error["type"] in ("float_type", "int_type") and isinstance(error["input"], str):
        problem = "should be a number alone, with no quotes or unit, and a point for its decimals"
    return f"{where}{key} {problem.removeprefix('String ')}; found {repr(error['input'])[:60]}"


def _suggest(key: str, table: str) -> str:
    allowed = list(_TABLES[table].model_fields)
    for other, model in _TABLES.items():
        if key in model.model_fields:
            return f"it belongs {f'under the {other} heading' if other else 'at the top, above every heading'}"
    close = difflib.get_close_matches(key[:80].lower(), allowed, n=1)
    return f"did you mean {close[0]}?" if close else f"the keys here are {', '.join(allowed)}"
