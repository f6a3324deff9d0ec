"""The detector's and the people's way through a run, with made-up traffic."""

import csv
from dataclasses import replace

import pytest

import tracker
from tests.detect.graphs import write_model
from tests.live.unpaced import MadeUpTraffic, run_unpaced
from tests.log.examples import EAST, SCENE, car
from tests.pipeline.replay import Replay, replay_in
from tracker.errors import InputError
from tracker.pipeline.job_list import Job, read_list


def column(path, name):
    with path.open(newline="") as file:
        return [row[name] for row in csv.DictReader(file)]


@pytest.fixture
def site(tmp_path, monkeypatch):
    def prepare_tracker(recording, scene, detector, people, **_):
        replay = Replay(scene.camera, False, lambda index: None)
        if detector and people:
            replay.waiting.insert(1, car(3, 10, vehicle_class="pedestrian"))
        return replay

    replay_in(tmp_path, monkeypatch)
    monkeypatch.setattr("tracker.pipeline.follow.prepare_tracker", prepare_tracker)
    write_model(tmp_path / "m.onnx")
    return tmp_path


def test_people_are_counted_apart_and_follow_a_recount(site):
    summary = tracker.run("road.mp4", "site.toml", "out", detector="m.onnx", people=True, tracks=True)
    assert (summary.vehicles, summary.crossings["west", "forward"], summary.people["west", "forward"]) == (2, 2, 1)
    assert column(site / "out/people.csv", "time_s") == ["1.75", "2.45"]
    for name in ("vehicles", "crossings", "tracks"):
        assert set(column(site / f"out/{name}.csv", "vehicle_id")) == {"1", "2"}
    tracker.recount("out", replace(SCENE, lines=[EAST]))
    tracker.export("out", "csv", "tables")
    assert column(site / "out/people.csv", "line") == column(site / "tables/people.csv", "line") == ["east"]
    tracker.run("road.mp4", "site.toml", "out", overwrite=True)
    assert not (site / "out/people.csv").exists()


def test_a_run_is_carried_on_only_with_the_same_weights(site):
    tracker.run("road.mp4", "site.toml", "out", detector="m.onnx")
    assert tracker.run("road.mp4", "site.toml", "out", detector=(site / "m.onnx").rename("n.onnx")).vehicles == 2
    for other in (None, write_model(site / "other.onnx", car=7)):
        with pytest.raises(InputError, match="differs in its detector"):
            tracker.run("road.mp4", "site.toml", "out", detector=other)


def test_people_need_a_detector_that_knows_them(site):
    with pytest.raises(InputError, match="needs a detector"):
        tracker.run("road.mp4", people=True)
    with pytest.raises(InputError, match="cannot count people"):
        tracker.run("road.mp4", people=True, detector=write_model(site / "m.onnx", "ultralytics", ["a", "b", "car"]))
    assert not (site / "runs").exists()


def test_a_list_names_its_detector_from_its_own_folder(tmp_path):
    (tmp_path / "jobs.toml").write_text('detector = "m.onnx"\npeople = true\n[[job]]\nname = "a"\nsource = "a.mp4"')
    (job,) = read_list(tmp_path / "jobs.toml", "job", Job)
    assert (job.detector, job.people) == (tmp_path / "m.onnx", True)


def test_live_people_are_added_to_their_table_and_told_to_nobody(tmp_path, monkeypatch):
    update, told, out = MadeUpTraffic.update, [], tmp_path / "out"

    def with_people(self, frame):
        step = update(self, frame)
        passers = [replace(v, vehicle_class="car" if v.vehicle_id % 2 else "pedestrian") for v in step.finished]
        return replace(step, finished=passers)

    monkeypatch.setattr(MadeUpTraffic, "update", with_people)
    options = {"detector": write_model(tmp_path / "m.onnx"), "people": True, "clips": True, "on_vehicle": told.append}
    for _ in range(2):
        summary = run_unpaced(out, 80, **options)
    assert [record["vehicle_id"] for record in told] == sorted(int(p.stem) for p in out.glob("clips/*")) == [1, 3]
    assert (summary.vehicles, sorted(column(out / "people.csv", "person_id"))) == (2, ["2", "2", "4", "4"])
