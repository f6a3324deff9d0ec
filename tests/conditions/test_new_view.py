"""A camera that is swung round to another road, and back."""

import numpy as np
import pytest

import tracker
from tests.live.unpaced import run_unpaced
from tracker.calibrate.scene import Line, Scene
from tracker.foreground.turn import until_moved
from tracker.log.reader import Log
from tracker.pipeline.new_view import NEW_VIEW
from tracker.pipeline.recount import recount
from tracker.simulate.scenes import MAIN_LINE_M, passing, roadside_camera
from tracker.simulate.simulation import Simulation
from tracker.study.study import Study
from tracker.video.encode import VideoWriter
from tracker.video.frame import Frame

SIZE, RATE = (400, 226), 8
HOME, AWAY = roadside_camera(SIZE), roadside_camera(SIZE, (14.0, -11.0, 8.0), 50)
SCENE = Scene(camera=HOME, lines=[Line("main", tuple(map(tuple, HOME.image_from_ground(MAIN_LINE_M).tolist())))])
KINDS, COLOURS = ("saloon", "hatchback", "suv", "estate", "saloon"), ("red", "white", "blue", "yellow", "white")
AWAY_KMH, HOME_KMH = (44, 58, 48, 54, 40), (50, 60)
MOVED_S, BACK_S, END_S = 8.0, 26.0, 36.0


@pytest.fixture(scope="module")
def pictures():
    home = Simulation(HOME, [passing("saloon", 5.5, HOME_KMH[0]), passing("suv", 33.5, HOME_KMH[1])], END_S, RATE)
    actors = [passing(KINDS[n], 16.5 + 1.8 * n, AWAY_KMH[n], (1, -1)[n % 2], COLOURS[n]) for n in range(len(KINDS))]
    away = Simulation(AWAY, actors, END_S, RATE, seed=1)
    return [(away if MOVED_S <= time_s < BACK_S else home).image(frame) for frame, time_s in enumerate(home.times_s)]


def assert_measured_in_both_views(folder):
    rows = sorted(tracker.read_table(folder), key=lambda row: row["first_seen_s"])
    speeds, sds = np.array([(row["speed_kmh"], row["speed_sd_kmh"]) for row in rows]).T
    assert speeds[[0, -1]] == pytest.approx(HOME_KMH, rel=0.02)
    assert (np.abs(np.sort(speeds[1:-1]) - sorted(AWAY_KMH)) < 2 * sds[1:-1].min()).all()
    assert (sds < 0.1 * speeds).all()
    at_home = [rows[0]["vehicle_id"], rows[-1]["vehicle_id"]]
    assert [row["vehicle_id"] for row in tracker.read_table(folder, "crossings")] == at_home
    study = Study.of(folder)
    assert (study.camera, study.vehicles.vehicle_id.tolist()) == (HOME, at_home)
    assert not any(study.observed.contains(row["last_seen_s"]) for row in rows[1:-1])


def test_a_recording_is_measured_again_but_its_line_is_not_observed(pictures, tmp_path):
    with VideoWriter(tmp_path / "road.mp4", SIZE, preset="ultrafast") as video:
        for index, picture in enumerate(pictures):
            video.write(picture, index / RATE)
    folder = tracker.run(tmp_path / "road.mp4", SCENE, tmp_path / "run").folder
    assert_measured_in_both_views(folder)
    with Log(folder) as log:
        moved, from_s = zip(*log.query("SELECT json ->> 'moved', from_s FROM cameras"), strict=True)
    assert NEW_VIEW in [row["reason"] for row in tracker.read_table(folder, "not_observed")]
    assert moved == (0, 1, 0)
    assert 0 == from_s[0] < MOVED_S <= from_s[1] < BACK_S <= from_s[2]
    recount(folder, Scene(lines=[Line("main", SCENE.lines[0].pixels[::-1])]))
    assert_measured_in_both_views(folder)


def test_a_live_camera_is_measured_again_too(pictures, tmp_path):
    frames = [Frame.from_bgr(picture, index / RATE, index) for index, picture in enumerate(pictures)]
    run_unpaced(tmp_path, len(frames), SCENE, pictures_of=frames)
    assert_measured_in_both_views(tmp_path)


def test_looking_ahead_stops_where_the_camera_moved_but_not_at_a_passing_cover(pictures):
    home, away = pictures[0], pictures[int(MOVED_S * RATE)]
    shaken = np.roll(home, 9, axis=1)
    shown = [away, home, home, shaken, away, home, away, away, away, home]
    glimpses = [Frame.from_bgr(picture, float(index), index) for index, picture in enumerate(shown)]
    assert [frame.index for frame in until_moved(glimpses)] == [0, 1, 2, 3, 4, 5]
