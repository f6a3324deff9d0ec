"""People on foot, who are counted at the lines apart from the vehicles."""

from tracker.log.crossings import Crossing, find_crossings
from tracker.log.packing import unpack_path
from tracker.log.reader import Log
from tracker.tracking.records import Vehicle

PEOPLE_NAME = "people.csv"


def is_person(passer: Vehicle) -> bool:
    return passer.vehicle_class == "pedestrian"


def people_crossings(log: Log) -> list[tuple[int, Crossing]]:
    """Each with its person's id, in order of time. They are found from the paths, so they follow the log's lines."""
    found = [
        (number, crossing)
        for number, camera_id, *path in log.query("SELECT vehicle_id, camera_id, pixel_path, ground_path FROM people")
        for crossing in find_crossings(unpack_path(*path), log.scene.lines, log.cameras[camera_id])
    ]
    return sorted(found, key=lambda each: each[1].time_s)
