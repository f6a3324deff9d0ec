import shutil
import signal
from pathlib import Path

import cv2
import numpy as np
import pytest

import tracker
from tests.log.examples import CAMERA, SCENE
from tests.pipeline.replay import FRAMES, GREY, contents, replay_in
from tracker.errors import InputError
from tracker.log.writer import LogWriter
from tracker.pipeline.run import Interrupted
from tracker.video.recording import Gap, Recording

ALWAYS = {"log.sqlite", "scene.toml", "vehicles.csv", "crossings.csv", "not_observed.csv"}
EVERYTHING = {"tracks": True, "masks": True, "video": True, "pictures": True}


@pytest.fixture
def site(tmp_path, monkeypatch):
    replay_in(tmp_path, monkeypatch)
    return tmp_path


def test_a_run_logs_every_vehicle_and_sums_them_up(site):
    summary = tracker.run("road.mp4", "site.toml")
    assert set(contents(site / "runs" / "road")) == ALWAYS
    assert (summary.frames, summary.classes, summary.mean_speed_ms, summary.not_observed) == (
        FRAMES,
        {"car": 2},
        10,
        [],
    )
    assert (summary.crossings["west", "forward"], summary.crossings["west", "backward"]) == (2, 0)
    assert tracker.read_scene(summary.folder / "scene.toml") == SCENE
    assert tracker.run("road.mp4", SCENE).folder == Path("runs", "road-2")


def test_a_provisional_camera_is_not_saved_as_the_scenes(site):
    summary = tracker.run("road.mp4")
    assert (summary.metric, summary.mean_speed_ms, summary.vehicles) == (False, None, 2)
    assert tracker.read_scene(summary.folder / "scene.toml").camera is None


def test_optional_outputs(site):
    out = tracker.run("road.mp4", "site.toml", "résultats", **EVERYTHING).folder
    files = contents(out)
    masks = {f"masks/{index:06d}.png" for index in range(FRAMES)}
    assert set(files) == ALWAYS | masks | {"tracks.csv", "video.mp4", "pictures/1.jpg", "pictures/2.jpg"}
    mask = cv2.imdecode(np.frombuffer(files["masks/000007.png"], np.uint8), cv2.IMREAD_UNCHANGED)
    assert np.array_equal(mask, np.full((180, 320), 50))

    drawn = [np.abs(frame.to_bgr().astype(int) - GREY).max(2) > 30 for frame in Recording(out / "video.mp4").frames()]
    u, v = CAMERA.image_from_world([1.0, 20.0, 0.7]).astype(int)  # where the first car is in frame 16
    assert len(drawn) == FRAMES
    assert [drawn[index][v - 12 : v + 12, u - 15 : u + 15].any() for index in (0, 16, 24)] == [False, True, False]
    u, v = CAMERA.image_from_ground([4.5, 16.0]).astype(int)  # on the east line
    assert drawn[0][v - 2 : v + 3, u - 2 : u + 3].any()


def test_gaps_in_the_recording_are_logged_once(site, monkeypatch):
    frames = Recording.frames

    def damaged(recording, *arguments):
        for frame in frames(recording, *arguments):
            if frame.index == 12:
                recording.gaps.append(Gap(1.1, 1.2, "damaged"))
            yield frame

    monkeypatch.setattr(Recording, "frames", damaged)
    assert tracker.run("road.mp4").not_observed == [(1.1, 1.2, "damaged")]


def test_ctrl_c_keeps_all_so_far(tmp_path, monkeypatch):
    replay_in(tmp_path, monkeypatch, lambda index: index == 22 and signal.raise_signal(signal.SIGINT))
    with pytest.raises(Interrupted) as caught:
        tracker.run("road.mp4", "site.toml", "out", video=True)
    assert caught.value.summary.not_observed == [(2.2, pytest.approx(4, abs=0.11), "run stopped")]
    assert len(Path("out/vehicles.csv").read_text().splitlines()) == 3
    assert sum(1 for _ in Recording(Path("out/video.mp4")).frames()) == 23
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_full_disk_keeps_what_was_logged(site, monkeypatch):
    add_vehicle = LogWriter.add_vehicle

    def add_until_full(writer, vehicle, camera):
        add_vehicle(writer, vehicle, camera)
        if vehicle.vehicle_id == 2:
            writer._database.execute("PRAGMA max_page_count = 1")
            writer._database.execute("INSERT INTO models VALUES ('filler', zeroblob(99999))")

    monkeypatch.setattr(LogWriter, "add_vehicle", add_until_full)
    with pytest.raises(InputError, match=r"disk is full.*kept"):
        tracker.run("road.mp4", "site.toml", "out")
    assert [row["vehicle_id"] for row in tracker.read_table("out")] == [1]
    assert tracker.read_table("out", "not_observed")[0]["start_s"] == 2.5


def test_overwriting_removes_our_files_and_no_others(site):
    tracker.run("road.mp4", "site.toml", "out", **EVERYTHING)
    for name in ("notes.txt", "masks/key.png"):
        Path("out", name).write_text("mine")
    tracker.run("road.mp4", out="out", overwrite=True)
    assert set(contents(site / "out")) == ALWAYS | {"notes.txt", "masks/key.png"}


def test_a_users_scene_and_video_in_the_folder_stay_theirs(site):
    shutil.move("road.mp4", "video.mp4")
    Path("scene.toml").write_text(text := "# mine\n" + SCENE.fitted_to((640, 360)).to_toml())
    before = Path("video.mp4").read_bytes()
    for _ in range(2):
        tracker.run("video.mp4", "scene.toml", ".", overwrite=True)
    with pytest.raises(InputError, match=r"scene\.toml is in the way"):
        tracker.run("video.mp4", None, ".", overwrite=True)
    assert (Path("scene.toml").read_text(), Path("video.mp4").read_bytes()) == (text, before)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"overwrite": False, "units": "imperial"}, "earlier run that differs in its units"),
        ({"source": "missing.mp4"}, "missing.mp4"),
        ({"source": "site.toml"}, "site.toml"),
        ({"source": "out/video.mp4"}, "itself"),
        ({"scene": "missing.toml"}, "missing.toml"),
        ({"model": "site.toml"}, "site.toml"),
        ({"units": "furlongs"}, "furlongs"),
        ({"out": "site.toml"}, "is a file"),
        ({"out": "site.toml/below"}, "Cannot write"),
    ],
)
def test_bad_input_loses_nothing(site, changes, words):
    arguments = {"source": "road.mp4", "scene": "site.toml", "out": "out", "overwrite": True}
    tracker.run(**arguments, video=True)
    before = contents(site)
    with pytest.raises(InputError, match=words):
        tracker.run(**arguments | changes)
    assert contents(site) == before
