import csv
import sqlite3
import threading
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tracker
from tests.log.examples import CAMERA, EAST, SCENE, WEST, car, line_on_road, path_through, start_log, write_log
from tests.pipeline.replay import replay_in
from tracker.errors import InputError
from tracker.geometry.camera import Camera
from tracker.log.corrections import (
    add_crossing,
    join_vehicles,
    read_corrections,
    remove_vehicle,
    set_class,
    undo_correction,
)
from tracker.log.current import CurrentTables
from tracker.log.export import export_csv
from tracker.log.progress import Checkpoint
from tracker.log.reader import Log
from tracker.log.spot_check import add_spots, agreement, count_spot, read_spots
from tracker.pipeline.recalibration import recalibrate
from tracker.study.findings import findings
from tracker.study.report import render_report
from tracker.study.review import draw_spots

MEASURED = ("observations", "observed_arrays", "measurements", "measured_arrays", "sketches")


def piece(vehicle_id, from_m, to_m, first_frame):
    path = path_through(np.arange(from_m, to_m + 0.5), first_frame=first_frame)
    return car(vehicle_id, first_frame, path=path, measured_frames=tuple(path.frame[[0, -1]].tolist()))


def traffic():
    """3 and 4 are one car, lost while it passed WEST at 20.75 s. 5 is lost before it reaches a line."""
    return [car(1, 0), car(2, 100), piece(3, -10, -5, 200), piece(4, 0, 9, 210), piece(5, -10, -5, 300)]


@pytest.fixture
def folder(tmp_path):
    write_log(tmp_path, traffic())
    return tmp_path


def correct_everything(folder):
    return [
        set_class(folder, 1, "van"),
        remove_vehicle(folder, 2),
        join_vehicles(folder, 4, 3),
        add_crossing(folder, "west", "forward", 30.75, vehicle_id=5),
        add_crossing(folder, "west", "backward", 40.0, vehicle_class="bicycle"),
    ]


CORRECTED = [
    *[(1, "west", "van"), (1, "east", "van"), (3, "west", "car"), (3, "east", "car")],
    *[(5, "west", "car"), (-5, "west", "bicycle")],
]


def crossed(folder):
    return [(row["vehicle_id"], row["line"], row["class"]) for row in tracker.read_table(folder, "crossings")]


def tables(folder):
    return [tracker.read_table(folder, name) for name in ("vehicles", "crossings", "tracks")]


def measured(folder):
    with Log(folder) as log:
        return [list(log.query(f"SELECT * FROM {name}")) for name in MEASURED]


def test_corrections_change_the_tables_and_no_measurement(folder):
    before = measured(folder)
    correct_everything(folder)
    assert crossed(folder) == CORRECTED
    rows = {row["vehicle_id"]: row for row in tracker.read_table(folder)}
    assert sorted(rows) == [-5, 1, 3, 5]
    assert (rows[1]["class"], rows[1]["body_style"], rows[1]["corrected"]) == ("van", "", 1)
    assert (rows[3]["first_frame"], rows[3]["last_frame"], rows[3]["exit_line"]) == (200, 219, "east")
    assert (rows[-5]["speed_kmh"], rows[-5]["entry_line"]) == (None, "west")
    assert measured(folder) == before


def test_a_joined_track_is_counted_where_it_was_hidden(folder):
    join_vehicles(folder, 3, 4)
    (west,) = (row for row in tracker.read_table(folder, "crossings") if row["vehicle_id"] == 3 and row["time_s"] < 21)
    assert (west["time_s"], west["speed_kmh"]) == pytest.approx((20.75, 36.0), abs=0.01)
    track = [row for row in tracker.read_table(folder, "tracks") if row["vehicle_id"] == 3]
    assert [(row["frame"], row["x_m"]) for row in track] == [(200 + step, step - 10.0) for step in range(20)]


@given(st.permutations(range(5)))
def test_undoing_in_any_order_gives_back_what_was_measured(tmp_path_factory, order):
    folder = tmp_path_factory.mktemp("log")
    write_log(folder, traffic())
    before, made = tables(folder), correct_everything(folder)
    for place in order:
        undo_correction(folder, made[place])
    assert tables(folder) == before


def test_the_report_says_how_many_and_counts_with_them(folder):
    correct_everything(folder)
    study = tracker.Study.of(folder)
    assert study.passages.groupby(["line", "direction"]).size().to_dict() == {
        ("east", "forward"): 2,
        ("west", "backward"): 1,
        ("west", "forward"): 3,
    }
    assert set(study.passages.lane) == {"1"}
    assert study.paths.driven_m[study.vehicles.vehicle_id == 3] == pytest.approx(19)
    assert "has 5 corrections made by hand" in render_report(study)


@pytest.mark.parametrize("file_format", ["csv", "parquet", "xlsx", "mot", "ind", "ottrk", "obj", "glb"])
def test_each_export_takes_a_corrected_log(folder, file_format):
    correct_everything(folder)
    paths = tracker.export(folder, file_format, folder / "out").paths
    if file_format in ("obj", "glb"):
        assert {path.stem for path in paths} == {"1", "3", "5", "shapes"}
    elif file_format == "mot":
        assert {row.split(",")[1] for row in paths[0].read_text().splitlines()} == {"1", "3", "5"}
    else:
        assert all(path.stat().st_size for path in paths)


def test_corrections_survive_moved_and_renamed_lines(folder):
    correct_everything(folder)
    moved = line_on_road("west", (-3.5, 30), (-3.5, 14))
    tracker.recount(folder, replace(SCENE, lines=[moved, EAST]))
    assert crossed(folder) == CORRECTED
    tracker.recount(folder, replace(SCENE, lines=[replace(WEST, name="gate", backward="out")]))
    assert crossed(folder) == [(number, "gate", kind) for number, line, kind in CORRECTED if line == "west"]
    assert tracker.read_table(folder, "crossings")[-1]["direction"] == "out"


def test_a_crossing_waits_while_its_line_is_gone_and_is_never_counted_twice(folder):
    correct_everything(folder)
    tracker.recount(folder, replace(SCENE, lines=[EAST]))
    assert "no longer apply, since the lines or the tracks have changed: 2" in findings(tracker.Study.of(folder))[-1][1]
    tracker.recount(folder, replace(SCENE, lines=[line_on_road("west", (-7.5, 30), (-7.5, 14))]))
    assert [number for number, *_ in crossed(folder)] == [1, 3, 5, -5]


def test_corrections_survive_a_new_camera_and_stay_out_of_its_measurements(folder, monkeypatch):
    made = correct_everything(folder)
    higher = Camera.looking(CAMERA.image_size, CAMERA.focal_px, (0.0, 0.0, 8.8), tilt_deg=22.0)

    def scaled(vehicle, *_):
        return replace(vehicle, path=replace(vehicle.path, position_m=1.1 * vehicle.path.position_m), speed_ms=11.0)

    monkeypatch.setattr("tracker.pipeline.recalibration.remeasured", scaled)
    recalibrate(folder, replace(SCENE, camera=higher))
    assert crossed(folder) == CORRECTED
    for number in made:
        undo_correction(folder, number)
    assert [(row["class"], row["speed_kmh"]) for row in tracker.read_table(folder)] == [("car", 39.6)] * 5


def test_corrections_while_a_writer_is_at_work_reach_its_files(tmp_path):
    current = CurrentTables(tmp_path / "log.sqlite", tracks=False)
    with closing(start_log(tmp_path)) as writer:
        for vehicle in traffic()[:3]:
            with writer.transaction():
                writer.add_vehicle(vehicle, CAMERA)
            current.update([vehicle.vehicle_id], False)
            if vehicle.vehicle_id == 2:
                set_class(tmp_path, 1, "bus")
                remove_vehicle(tmp_path, 2)
    rows = csv.DictReader((tmp_path / "vehicles.csv").read_text().splitlines())
    assert [(row["vehicle_id"], row["class"]) for row in rows] == [("1", "bus"), ("3", "car")]


def test_a_slow_rewriting_of_the_files_holds_no_writer_up_and_loses_no_row(tmp_path, monkeypatch):
    current, may_go_on = CurrentTables(tmp_path / "log.sqlite", tracks=False), threading.Event()

    def slow_export(*arguments, **options):
        assert may_go_on.wait(30)
        export_csv(*arguments, **options)

    with closing(start_log(tmp_path)) as writer:
        for vehicle in traffic()[:4]:
            with writer.transaction():
                writer.add_vehicle(vehicle, CAMERA)
            current.update([vehicle.vehicle_id], False, wait=vehicle.vehicle_id == 1)
            if vehicle.vehicle_id == 1:
                set_class(tmp_path, 1, "bus")
                monkeypatch.setattr("tracker.log.current.export_csv", slow_export)
        assert len((tmp_path / "vehicles.csv").read_text().splitlines()) == 2
        may_go_on.set()
        current.update([], False)
    rows = csv.DictReader((tmp_path / "vehicles.csv").read_text().splitlines())
    assert [(row["vehicle_id"], row["class"] == "bus") for row in rows] == [(n, n == "1") for n in "1234"]


@pytest.mark.parametrize(("first_frame", "expected"), [(0, "van"), (400, "car")])
def test_a_correction_follows_its_vehicle_and_not_its_id_when_it_is_tracked_again(tmp_path, first_frame, expected):
    with closing(start_log(tmp_path)) as writer:
        with writer.transaction():
            writer.add_vehicle(car(1), CAMERA)
        set_class(tmp_path, 1, "van")
        with writer.transaction():
            writer.rewind(Checkpoint())
            writer.begin_source("road.mp4", CAMERA.image_size, 1.0, None, 60.0)
            writer.add_vehicle(car(1, first_frame), CAMERA)
    assert [row["class"] for row in tracker.read_table(tmp_path)] == [expected]


def test_corrections_outlast_a_stop_and_a_resume(tmp_path, monkeypatch):
    stop = threading.Event()
    replay_in(tmp_path, monkeypatch, lambda index: index == 30 and stop.set())
    with pytest.raises(KeyboardInterrupt):
        tracker.run("road.mp4", "site.toml", "out", stop=stop)
    set_class("out", 1, "van")
    add_crossing("out", "east", "backward", 1.0, vehicle_class="bus")
    assert tracker.run("road.mp4", "site.toml", "out").classes == {"bus": 1, "car": 1, "van": 1}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda folder: set_class(folder, 9, "van"), "no vehicle 9"),
        (lambda folder: set_class(folder, 1, "tank"), "The classes are"),
        (lambda folder: join_vehicles(folder, 1, 1), "two different"),
        (lambda folder: add_crossing(folder, "north", "forward", 1.0), "no counting line"),
        (lambda folder: add_crossing(folder, "west", "up", 1.0), "The directions"),
        (lambda folder: add_crossing(folder, "west", "forward", 99.0), "outside the footage"),
        (lambda folder: add_crossing(folder, "west", "forward", 1.0, 1), "already"),
        (lambda folder: add_crossing(folder, "west", "backward", 59.0, 1), "was in view"),
        (lambda folder: undo_correction(folder, 1), "no correction 1"),
    ],
)
def test_a_correction_that_makes_no_sense_is_refused(folder, change, message):
    with pytest.raises(InputError, match=message):
        change(folder)
    with Log(folder) as log:
        assert not read_corrections(log)


def test_a_spot_check_is_blind_and_judges_the_uncorrected_count(folder):
    add_spots(folder, "west", [(0.0, 25.0), (25.0, 50.0)])
    join_vehicles(folder, 3, 4)
    count_spot(folder, 1, 3, 1)
    with Log(folder) as log:
        spots = read_spots(log)
    assert [spot.measured for spot in spots] == [(2, 0), None]
    assert agreement(spots).share == 0.5
    assert "a person counted 4 and Roadshape, before any correction, 2: 50%" in render_report(tracker.Study.of(folder))


def test_spots_are_whole_observed_minutes_and_none_is_drawn_twice(folder):
    with closing(sqlite3.connect(folder / "log.sqlite")) as database, database:
        database.executescript("UPDATE sources SET read_to_s = 300; INSERT INTO gaps VALUES (1, 120, 180, 'lost')")
    draw_spots(folder, "west", 3)
    draw_spots(folder, "west", 3)
    with Log(folder) as log:
        assert sorted(spot[2:4] for spot in read_spots(log)) == [(0, 60), (60, 120), (180, 240), (240, 300)]
    with pytest.raises(InputError, match="no footage left"):
        draw_spots(folder, "west")
