from datetime import UTC, datetime, timedelta
from itertools import pairwise

import av
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tracker
from tests.log.examples import SCENE
from tests.pipeline.replay import replay_in
from tracker.errors import InputError
from tracker.log.clock import Clock
from tracker.pipeline.start_time import FROM_METADATA, FROM_NAME, GIVEN, find_start, time_in_name
from tracker.study.intervals import local_times, make_intervals
from tracker.study.period import Period
from tracker.study.spans import Spans
from tracker.study.tables import plain_cells

ZONES = ["Europe/London", "America/Chicago", "Asia/Kathmandu", "Australia/Lord_Howe", "America/Santiago"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Cam1_FR20_2026-05-12_07-30-05.mp4", "2026-05-12T07:30:05"),
        ("ch01_20260512073005.dav", "2026-05-12T07:30:05"),
        ("VID_20260512_073005250.mp4", "2026-05-12T07:30:05.250000"),
        ("2026_0512_073005_017A.MP4", "2026-05-12T07:30:05"),
        ("20260512073005-20260512083005.mp4", "2026-05-12T07:30:05"),
        ("20260512T073005Z.mkv", "2026-05-12T07:30:05+00:00"),
        ("2026-05-12T07.30.05+0200.mkv", "2026-05-12T07:30:05+02:00"),
        ("Road 2026-05-12 at 7.30.05\u202fPM.mov", "2026-05-12T19:30:05"),
        ("2026-05-12 0730.mp4", "2026-05-12T07:30:00"),
        ("2026-05-12_0730-0830.mp4", "2026-05-12T07:30:00"),
        ("2026-05-12_1080p.mp4", None),
        ("2026-05-12_1920x1080.mp4", None),
        ("VID_20260512_0001.mp4", None),
        ("2026-05-12.mp4", None),
        ("12-05-2026_07-30-05.mp4", None),
        ("GX010042.MP4", None),
    ],
)
def test_times_in_names(name, expected):
    found = time_in_name(name)
    assert (found and found.isoformat()) == expected


def test_the_user_comes_before_the_name_and_the_name_before_the_metadata(tmp_path):
    with av.open(tmp_path / "a.mp4", "w") as video:
        video.metadata["creation_time"] = "2026-01-02T03:04:05Z"
        stream = video.add_stream("mpeg4", 10, width=32, height=32)
        video.mux([*stream.encode(av.VideoFrame(32, 32, "yuv420p")), *stream.encode()])
    assert find_start(tmp_path / "a.mp4") == (datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC), FROM_METADATA)
    named = (tmp_path / "a.mp4").rename(tmp_path / "20260512_073000.mp4")
    assert find_start(named) == (datetime(2026, 5, 12, 7, 30), FROM_NAME)
    assert find_start(named, "2026-06-01 08:00") == (datetime(2026, 6, 1, 8), GIVEN)


def test_a_run_says_its_times_and_they_can_be_corrected(tmp_path, monkeypatch):
    replay_in(tmp_path, monkeypatch)
    said = []
    out = tracker.run(
        "road.mp4", SCENE, start="2026-05-12T07:30", time_zone="europe/london", announce=said.append
    ).folder
    assert "2026-05-12 07:30:00 BST to Tue 2026-05-12 07:30:03 BST (Europe/London), from the time given" in said[0]

    def first_crossing():
        return (out / "crossings.csv").read_text().splitlines()[1].split(",")[-1]

    assert first_crossing() == "2026-05-12T07:30:01.250+01:00"
    tracker.recount(out, time_zone="America/Chicago")
    assert first_crossing() == "2026-05-12T07:30:01.250-05:00"
    tracker.recount(out, start="2026-05-12T12:00Z")
    assert first_crossing() == "2026-05-12T07:00:01.250-05:00"
    for options, words in [
        ({"start": "2026-11-01T01:30"}, "came twice"),
        ({"start": "2026-03-08T02:30"}, "never came"),
        ({"start": "2026-03-08"}, "a date and a time"),
        ({"time_zone": "Chicago"}, "did you mean America/Chicago"),
    ]:
        with pytest.raises(InputError, match=words):
            tracker.recount(out, **options)
    assert first_crossing() == "2026-05-12T07:00:01.250-05:00"


@pytest.mark.parametrize(("day", "hours"), [("2026-03-29", 23), ("2026-06-01", 24), ("2026-10-25", 25)])
def test_a_day_has_as_many_intervals_as_its_clock_has_hours(day, hours):
    clock = Clock(datetime.fromisoformat(day) - timedelta(hours=5.1), "Europe/London")
    whole_day = Period.parse(dates=day).spans(clock, 0, 3 * 86400)
    assert whole_day.total_s == hours * 3600
    assert [len(make_intervals(clock, length_s, whole_day, whole_day)) for length_s in (900, 3600, 86400)] == [
        4 * hours,
        hours,
        1,
    ]


@given(
    st.sampled_from(ZONES),
    st.sampled_from(["03-07", "03-28", "04-04", "09-05", "10-03", "10-24", "10-31"]),
    st.sampled_from([5, 15, 20, 60, 120, 1440]),
    st.floats(0, 86400),
)
def test_intervals_tile_time_from_round_local_times(zone, day, minutes, offset_s):
    clock, extent = (
        Clock(datetime.fromisoformat(f"2026-{day}") + timedelta(seconds=offset_s), zone),
        Spans.of([0, 2 * 86400]),
    )
    intervals = make_intervals(clock, 60 * minutes, extent, extent)
    assert np.array_equal(intervals.start_s[1:], intervals.end_s[:-1])
    assert intervals.observed @ (intervals.end_s - intervals.start_s) == pytest.approx(extent.total_s)
    for before, start in pairwise(clock.local(time_s + 1e-3) for time_s in intervals.start_s):
        assert (60 * start.hour + start.minute) % minutes == 0 or before.utcoffset() != start.utcoffset()


@given(*[st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20)), max_size=5)] * 2)
def test_spans_behave_as_sets_of_seconds(first, second):
    seconds = [{second for pair in pairs for second in range(*pair)} for pairs in (first, second)]
    both = Spans.of(first) & Spans.of(second)
    assert set(np.flatnonzero(both.contains(np.arange(21)))) == seconds[0] & seconds[1]
    assert both.seconds_between(5, 15) == len(seconds[0] & seconds[1] & set(range(5, 15)))


def test_a_period_is_the_moments_that_fit_every_part():
    monday = Clock(datetime(2026, 5, 11), "Europe/Berlin")
    spans = Period.parse("2026-05-12 to 2026-05-16", "Fri-Tues", "22-6, 07:30-0900").spans(monday, 0, 7 * 86400)
    assert (spans.pairs_s / 3600).tolist()[:4] == [[24, 30], [31.5, 33], [46, 48], [96, 102]]
    assert spans.total_s == 3 * 9.5 * 3600


@pytest.mark.parametrize(
    "option", [{"dates": "12/05/2026"}, {"dates": "2026-02-30"}, {"weekdays": "t"}, {"hours": "7"}, {"hours": "7-25"}]
)
def test_a_period_that_cannot_be_read_names_its_option(option):
    with pytest.raises(InputError, match=f"--{next(iter(option))} takes"):
        Period.parse(**option)


@pytest.mark.parametrize("zone", ["Europe/London", "America/St_Johns", "Asia/Kathmandu"])
def test_a_column_of_times_is_written_as_each_alone_would_be(zone):
    clock, times_s = Clock(datetime(2026, 10, 20), zone), [0.0, 0.125, 20 * 86400.0, np.nan]
    assert plain_cells(pd.DataFrame({"at": local_times(clock, times_s)}))["at"].tolist() == [
        *map(clock.iso, times_s[:3]),
        None,
    ]
