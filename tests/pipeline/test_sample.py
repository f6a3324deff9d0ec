"""The README's own run, against the sample's truth."""

import csv
from pathlib import Path

import pytest

import tracker

VIDEOS = Path(__file__).parents[2] / "videos"


def test_each_vehicle_of_the_sample_is_logged_once_with_its_speed(tmp_path):
    summary = tracker.run(VIDEOS / "sample.mp4", VIDEOS / "sample.toml", tmp_path / "run")
    truths = list(csv.DictReader((VIDEOS / "sample_truth.csv").read_text().splitlines()))
    assert summary.vehicles == len(truths)
    speeds_kmh = [row["speed_kmh"] for row in tracker.read_table(summary.folder, "crossings")]
    assert speeds_kmh == pytest.approx([float(truth["speed_kmh"]) for truth in truths], rel=0.02)
