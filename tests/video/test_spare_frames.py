"""Frames that nothing is decoded from can be left out, and every other frame stays as it was."""

import numpy as np
import pytest

from tests.video.clips import overwrite, packet_spans, scene, shows, write_clip
from tracker.video.frame import SPARE_SPAN_S
from tracker.video.recording import Recording

IMAGES = [scene(number) for number in range(50)]


def both_ways(path):
    return (list(Recording(path).frames(skip_spare=skip)) for skip in (False, True))


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
@pytest.mark.parametrize("params", [":bframes=3:b-adapt=0", ":bframes=7:b-adapt=0:b-pyramid=none"])
def test_skipping_changes_nothing_but_the_pictures_of_spare_frames(tmp_path, params, suffix):
    whole, thin = both_ways(write_clip(tmp_path / f"clip.{suffix}", IMAGES, rate=25, params=params))
    assert [(f.index, f.time_s, f.is_spare) for f in thin] == [(f.index, f.time_s, f.is_spare) for f in whole]
    assert len(thin) == len(IMAGES)
    assert all(shows(frame, frame.index) for frame in whole)
    assert [shows(frame, frame.index) for frame in thin] == [not frame.is_spare for frame in thin]
    kept_s = [frame.time_s for frame in thin if not frame.is_spare]
    assert len(kept_s) < len(thin)
    assert np.diff(kept_s).max() < SPARE_SPAN_S


@pytest.mark.parametrize("codec", ["libx265", "mpeg2video"])
def test_other_codecs_too(tmp_path, codec):
    whole, thin = both_ways(write_clip(tmp_path / "clip.mkv", IMAGES, codec=codec, rate=25))
    assert [(f.time_s, f.is_spare) for f in thin] == [(f.time_s, f.is_spare) for f in whole]
    assert any(frame.is_spare for frame in thin)
    assert [shows(frame, frame.index) for frame in thin] == [not frame.is_spare for frame in thin]


@pytest.mark.parametrize(("rate", "params"), [(10, ":bframes=3:b-adapt=0"), (25, ":bframes=0")])
def test_no_frame_is_spare_in_a_slow_video_or_where_each_builds_on_the_last(tmp_path, rate, params):
    _, thin = both_ways(write_clip(tmp_path / "clip.mp4", IMAGES, rate=rate, params=params))
    assert [frame.is_spare for frame in thin] == [False] * len(IMAGES)


def test_damage_is_still_a_gap_and_no_smeared_picture_is_given(tmp_path):
    path = write_clip(tmp_path / "clip.mp4", IMAGES, rate=25, params=":bframes=3:b-adapt=0")
    position, size = packet_spans(path)[4]
    overwrite(path, position + 8, bytes(size - 8))
    recording = Recording(path)
    frames = [frame for frame in recording.frames(skip_spare=True) if not frame.is_spare]
    assert [gap.reason for gap in recording.gaps] == ["damaged video"]
    assert all(shows(frame, round(25 * frame.time_s)) for frame in frames)
    assert frames[-1].time_s == pytest.approx(49 / 25)
