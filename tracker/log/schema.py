"""The log's tables. What was seen and what was measured from it are kept apart, under the vehicle's id."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import distributions
from pathlib import Path

from tracker.errors import InputError

LOG_NAME = "log.sqlite"
APPLICATION_ID = int.from_bytes(b"RSHP")
FORMAT_VERSION = 1
BUSY_S = 30.0  # how long to wait for a recount, or for a reader of a closed log
SEAM_S = 1.0  # sources that follow each other this closely have no gap between them

# Arrays have tables of their own, so that a query over every vehicle reads only short rows.
SCHEMA = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};

CREATE TABLE settings (name TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE scenes (scene_id INTEGER PRIMARY KEY, toml TEXT NOT NULL);
CREATE TABLE models (digest TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE cameras (camera_id INTEGER PRIMARY KEY, from_s REAL NOT NULL, metric INTEGER NOT NULL, json TEXT NOT NULL);
CREATE TABLE sources (
    source_id INTEGER PRIMARY KEY, path TEXT NOT NULL, width INTEGER NOT NULL, height INTEGER NOT NULL,
    pixel_aspect REAL NOT NULL, frame_rate REAL, first_frame INTEGER NOT NULL, start_s REAL NOT NULL, end_s REAL,
    frames INTEGER NOT NULL, read_to_s REAL NOT NULL, state TEXT NOT NULL
);
CREATE TABLE clips (
    path TEXT NOT NULL, digest TEXT NOT NULL, claimed_s REAL NOT NULL, zero_s REAL NOT NULL, start_s REAL NOT NULL,
    end_s REAL NOT NULL, step_s REAL NOT NULL
);
CREATE TABLE checkpoints (
    end_s REAL NOT NULL, read_to_s REAL NOT NULL, reach_s REAL NOT NULL, next_frame INTEGER NOT NULL,
    vehicle_id INTEGER NOT NULL
);
CREATE TABLE outbox (outbox_id INTEGER PRIMARY KEY AUTOINCREMENT, vehicle_id INTEGER NOT NULL REFERENCES observations);
CREATE TABLE stills (source_id INTEGER PRIMARY KEY REFERENCES sources, jpeg BLOB NOT NULL);
CREATE TABLE gaps (
    source_id INTEGER NOT NULL REFERENCES sources, start_s REAL NOT NULL, end_s REAL, reason TEXT NOT NULL
);

CREATE TABLE observations (
    vehicle_id INTEGER PRIMARY KEY, source_id INTEGER NOT NULL REFERENCES sources,
    first_frame INTEGER NOT NULL, last_frame INTEGER NOT NULL, first_seen_s REAL NOT NULL, last_seen_s REAL NOT NULL,
    colour TEXT NOT NULL
);
CREATE INDEX observations_by_time ON observations (first_seen_s);
CREATE TABLE observed_arrays (
    vehicle_id INTEGER PRIMARY KEY REFERENCES observations,
    pixel_path BLOB NOT NULL, outline_frames BLOB NOT NULL, outline_points BLOB NOT NULL
);

CREATE TABLE measurements (
    measurement_id INTEGER PRIMARY KEY, vehicle_id INTEGER NOT NULL REFERENCES observations,
    camera_id INTEGER NOT NULL REFERENCES cameras, model_digest TEXT NOT NULL REFERENCES models,
    class TEXT NOT NULL, body_style TEXT NOT NULL, confidence REAL, towing INTEGER NOT NULL,
    unexplained INTEGER NOT NULL, family TEXT NOT NULL, timed_by_lamps INTEGER NOT NULL,
    measured_from_frame INTEGER NOT NULL, measured_to_frame INTEGER NOT NULL, speed_ms REAL, speed_sd_ms REAL,
    length_m REAL, width_m REAL, height_m REAL, length_sd_m REAL, width_sd_m REAL, height_sd_m REAL
);
CREATE INDEX measurements_by_vehicle ON measurements (vehicle_id);
CREATE TABLE measured_arrays (
    measurement_id INTEGER PRIMARY KEY REFERENCES measurements,
    ground_path BLOB NOT NULL, weights BLOB NOT NULL, covariance BLOB NOT NULL
);
CREATE TABLE appearances (vehicle_id INTEGER PRIMARY KEY REFERENCES observations, appearance BLOB NOT NULL);
CREATE TABLE identities (vehicle_id INTEGER PRIMARY KEY REFERENCES observations, identity TEXT, identity_distance REAL);
CREATE TABLE sketches (measurement_id INTEGER PRIMARY KEY REFERENCES measurements, sketch BLOB NOT NULL);

CREATE TABLE crossings (
    vehicle_id INTEGER NOT NULL REFERENCES observations, line TEXT NOT NULL, direction TEXT NOT NULL,
    time_s REAL NOT NULL, speed_ms REAL, speed_sd_ms REAL
);
CREATE INDEX crossings_by_vehicle ON crossings (vehicle_id, time_s);

-- People on foot take their ids from the vehicles' series, and are in no other table.
CREATE TABLE people (
    vehicle_id INTEGER PRIMARY KEY, camera_id INTEGER NOT NULL REFERENCES cameras, last_seen_s REAL NOT NULL,
    pixel_path BLOB NOT NULL, ground_path BLOB NOT NULL
);

CREATE VIEW measured_vehicles AS
SELECT * FROM observations JOIN measurements USING (vehicle_id)
JOIN (SELECT camera_id, metric FROM cameras) USING (camera_id)
WHERE measurement_id = (SELECT max(measurement_id) FROM measurements WHERE vehicle_id = observations.vehicle_id);

-- What people said. No column is named vehicle_id, so that these outlast a stretch being tracked again.
CREATE TABLE corrections (
    correction_id INTEGER PRIMARY KEY, kind TEXT NOT NULL, subject_id INTEGER NOT NULL, other_id INTEGER,
    detail TEXT NOT NULL, made TEXT NOT NULL, undone TEXT, applies INTEGER NOT NULL
);
CREATE INDEX corrections_by_subject ON corrections (subject_id);
CREATE INDEX corrections_by_other ON corrections (other_id);
CREATE TABLE spot_checks (
    spot_id INTEGER PRIMARY KEY, start_s REAL NOT NULL, end_s REAL NOT NULL, detail TEXT NOT NULL,
    forward INTEGER, backward INTEGER
);

-- Derived from the corrections, as the crossings are.
CREATE TABLE amendments (vehicle_id INTEGER PRIMARY KEY, counts_as INTEGER);
CREATE TABLE corrected_vehicles AS SELECT * FROM measured_vehicles;
CREATE UNIQUE INDEX corrected_by_vehicle ON corrected_vehicles (vehicle_id);
CREATE TABLE corrected_paths (
    vehicle_id INTEGER PRIMARY KEY, joined_pixel_path BLOB, joined_ground_path BLOB, corrected_sketch BLOB NOT NULL
);

-- Every output reads these two views.
CREATE VIEW vehicles AS
SELECT *, 0 AS corrected FROM measured_vehicles WHERE vehicle_id NOT IN (SELECT vehicle_id FROM amendments)
UNION ALL
SELECT *, 1 FROM corrected_vehicles;

CREATE VIEW not_observed AS
SELECT start_s, end_s, reason FROM gaps
UNION ALL
SELECT read_to_s, CASE WHEN end_s > read_to_s THEN end_s
                       ELSE (SELECT min(start_s) FROM sources AS later WHERE later.start_s > sources.read_to_s) END,
       CASE state WHEN 'stopped' THEN 'run stopped' WHEN 'skipped' THEN 'outside the chosen dates and hours'
                  ELSE 'run not finished' END
FROM sources WHERE state != 'done'
UNION ALL
SELECT reached_s, start_s, 'no footage' FROM (
    SELECT start_s, max(until_s) OVER (ORDER BY start_s ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS reached_s
    FROM (
        SELECT start_s, CASE WHEN state = 'done' THEN read_to_s WHEN end_s > read_to_s THEN end_s
                             ELSE lead(start_s) OVER (ORDER BY start_s) END AS until_s
        FROM sources
    )
) WHERE start_s - reached_s > {SEAM_S};
COMMIT;
"""


def software_version() -> str:
    return next((installed.version for installed in distributions(name="roadshape")), "(not installed)")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a full disk, a missing permission and the like into a message for the user."""
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        raise InputError(f"Cannot write {path}: {getattr(error, 'strerror', None) or error}.") from error
