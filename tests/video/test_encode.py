import errno
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from tests.video.clips import SIZE, assert_reads, scene
from tracker.video.encode import VideoWriter, canvas
from tracker.video.frame import Frame
from tracker.video.recording import Recording


def write(path, times_s, size=SIZE, **options):
    with VideoWriter(path, size, **options) as writer:
        for number, time_s in enumerate(times_s):
            writer.write(scene(number, size), time_s)
    return path


def test_pictures_and_uneven_times_come_back(tmp_path):
    times_s = [0, 0.04, 0.1, 0.133, 0.4, 0.5]
    path = write(tmp_path / "cam1:a.mp4", times_s, pixel_aspect=4 / 3, quality=14)
    assert assert_reads(path, range(6), times_s) == []
    assert Recording(path).pixel_aspect == pytest.approx(4 / 3)


def test_it_is_what_browsers_play(tmp_path):
    path = write(tmp_path / "a.mp4", [0, 0.1])
    content = path.read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        assert (stream.codec_context.codec_tag, stream.pix_fmt) == ("avc1", "yuv420p")
        assert stream.codec_context.level <= 31


def test_an_odd_size_is_padded_and_not_stretched(tmp_path):
    [frame] = Recording(write(tmp_path / "a.mp4", [0], (191, 127), quality=10)).frames()
    assert frame.size == (192, 128)
    assert cv2.absdiff(frame.to_bgr()[:127, :191], scene(0, (191, 127))).mean() < 3


def test_a_repeated_time_loses_no_picture(tmp_path):
    assert len(list(Recording(write(tmp_path / "a.mp4", [0, 0.1, 0.1, 0.2])).frames())) == 4


def test_an_interruption_leaves_a_playable_file(tmp_path):
    with pytest.raises(KeyboardInterrupt), VideoWriter(tmp_path / "a.mp4", SIZE, quality=14) as writer:
        for number in range(5):
            writer.write(scene(number), number / 10)
        raise KeyboardInterrupt
    assert_reads(tmp_path / "a.mp4", range(5))


def test_a_picture_of_another_size_is_refused(tmp_path):
    with VideoWriter(tmp_path / "a.mp4", SIZE) as writer, pytest.raises(ValueError, match="192x128"):
        writer.write(np.zeros((10, 10, 3), np.uint8), 0)


def test_a_missing_folder(tmp_path):
    with pytest.raises(FileNotFoundError):
        write(tmp_path / "absent" / "a.mp4", [0])


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk():
    with pytest.raises(OSError) as caught:
        write(Path("/dev/full"), np.arange(50) / 10)
    assert caught.value.errno == errno.ENOSPC


@pytest.mark.parametrize("size", [(64, 48), (65, 49)])
@pytest.mark.parametrize("full_range", [False, True])
def test_a_canvas_has_the_frames_own_colours(size, full_range):
    halves = (size[1] + 1) // 2, (size[0] + 1) // 2
    padded = np.tile(np.arange(60, 188, dtype=np.uint8), (size[1], 1))
    u, v = np.full(halves, 100, np.uint8), np.full(halves, 150, np.uint8)
    frame = Frame(0, 0.0, padded[:, : size[0]], u, v, full_range)
    np.testing.assert_allclose(canvas(frame).astype(int), frame.to_bgr(), atol=2)
