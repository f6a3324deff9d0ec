"""Lines, paths and events in longitude and latitude, for a map."""

import json
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, TextIO

import numpy as np

from tracker.errors import InputError
from tracker.study.legs import ground_ends
from tracker.study.study import Study
from tracker.study.tables import plain_cells, study_table

DECIMALS = 8  # about a millimetre
BATCH = 100  # features that are projected together
OUTSIDE_GRID_DEG = 3.0  # a grid is often used a little beyond its own area
Projection = Callable[[np.ndarray], list[Any]]


def write_geojson(study: Study, file: TextIO) -> None:
    project = _projection(study)
    file.write('{"type": "FeatureCollection", "features": [\n')
    features, separator = _features(study), ""
    while batch := list(islice(features, BATCH)):
        places = iter(project(np.vstack([places_m for _, places_m, _ in batch])))
        for shape, places_m, properties in batch:
            coordinates = next(places) if shape == "Point" else list(islice(places, len(places_m)))
            geometry = {"type": shape, "coordinates": coordinates}
            file.write(separator + json.dumps({"type": "Feature", "geometry": geometry, "properties": properties}))
            separator = ",\n"
    file.write("\n]}\n")


def _features(study: Study) -> Iterator[tuple[str, np.ndarray, dict[str, Any]]]:
    for line in study.lines:
        if study.camera and np.isfinite(ends_m := ground_ends(line, study.camera)).all():
            crossings = int((study.passages.line == line.name).sum())
            yield "LineString", ends_m, {"feature": "line", "name": line.name, "crossings": crossings}
    paths = study.paths
    for index, number, name, first_s in study.vehicles[["vehicle_id", "class", "first_seen_s"]].itertuples():
        places_m = paths.position_m[paths.bounds[index] : paths.bounds[index + 1]]
        about = {"feature": "path", "vehicle_id": number, "class": name, "local_time": study.clock.iso(first_s)}
        yield "LineString", places_m if len(places_m) > 1 else places_m[[0, 0]], about | {"time_s": round(first_s, 3)}
    for name, feature in (("conflicts", "conflict"), ("wrong_way", "wrong way"), ("stops", "stop")):
        records = plain_cells(study_table(study, name)).to_dict("records")
        for place_m, record in zip(getattr(study, name)[["x_m", "y_m"]].to_numpy(float), records, strict=True):
            yield "Point", place_m, {"feature": feature, **record}


def _projection(study: Study) -> Projection:
    name, camera = study.scene.site.map_grid, study.camera
    if not (name and camera and study.metric):
        raise InputError(
            "GeoJSON needs a camera calibrated from points on a map grid, and the grid's name under [site] in the "
            'scene, such as map_grid = "EPSG:25832". Add it, then recount.'
        )
    try:
        import pyproj
    except ImportError:
        raise InputError('GeoJSON needs pyproj: pip install "roadshape[map]"') from None
    try:
        grid = pyproj.CRS(name)
    except pyproj.exceptions.CRSError:
        raise InputError(f"There is no map grid {name}.") from None
    if not grid.is_projected:
        raise InputError(f"{name} ({grid.name}) is not a grid of eastings and northings, as ground points are.")
    transformer, unit_m = (
        pyproj.Transformer.from_crs(grid, "EPSG:4326", always_xy=True),
        grid.axis_info[0].unit_conversion_factor,
    )

    def project(places_m: np.ndarray) -> list[Any]:
        return (
            np.transpose(transformer.transform(*((places_m.astype(float) + camera.origin_m) / unit_m).T))
            .round(DECIMALS)
            .tolist()
        )

    longitude, latitude = project(camera.position_m[:2])
    west, south, east, north = grid.area_of_use.bounds if grid.area_of_use else (-180, -90, 180, 90)
    slack = OUTSIDE_GRID_DEG
    if not (
        south - slack <= latitude <= north + slack
        and (longitude - west + slack) % 360 <= (east - west) % 360.001 + 2 * slack
    ):
        raise InputError(f"The scene's ground points are not within {name} ({grid.name}). Are they on that grid?")
    return project
