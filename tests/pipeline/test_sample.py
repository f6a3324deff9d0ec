"""The README's own run, against the sample's truth."""

import csv
import gc
import weakref
from pathlib import Path

import pytest

import tracker
from tracker.pipeline import follow

VIDEOS = Path(__file__).parents[2] / "videos"


def test_each_vehicle_of_the_sample_is_logged_once_with_its_speed(tmp_path):
    summary = tracker.run(VIDEOS / "sample.mp4", VIDEOS / "sample.toml", tmp_path / "run")
    truths = list(csv.DictReader((VIDEOS / "sample_truth.csv").read_text().splitlines()))
    assert summary.vehicles == len(truths)
    speeds_kmh = [row["speed_kmh"] for row in tracker.read_table(summary.folder, "crossings")]
    assert speeds_kmh == pytest.approx([float(truth["speed_kmh"]) for truth in truths], rel=0.02)


def test_a_finished_stretch_lets_go_of_its_tracker_at_once(tmp_path, monkeypatch):
    trackers, prepare = [], follow.prepare_tracker

    def prepare_and_note(*arguments, **options):
        trackers.append(weakref.ref(made := prepare(*arguments, **options)))
        return made

    monkeypatch.setattr(follow, "prepare_tracker", prepare_and_note)
    gc.disable()
    try:
        tracker.run(VIDEOS / "sample.mp4", VIDEOS / "sample.toml", tmp_path / "run")
        assert [each() for each in trackers] == [None]
    finally:
        gc.enable()
