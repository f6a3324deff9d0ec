import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.detect.graphs import CELL, HEIGHT, LAYOUTS, SIDES, WIDTH, write_model
from tracker.detect.boxes import CAR, KINDS, PERSON, TRUCK, Boxes, overlap
from tracker.detect.detector import Detector, _network
from tracker.detect.mosaic import Tile, in_frame
from tracker.errors import InputError
from tracker.video.frame import Frame

WHOLE = [Tile((0, 0, WIDTH, HEIGHT), (0, 0, WIDTH, HEIGHT))]
NAMES = ["dog", "Person", "Car"]


def red_and_blue(size=(WIDTH, HEIGHT), left=96, top=32, side=CELL):
    picture = np.zeros((size[1], size[0], 3), np.uint8)
    picture[top : top + side, left : left + side, 2] = picture[:CELL, :CELL, 0] = 255
    return Frame.from_bgr(picture, 0.0)


def assert_one_car(boxes, centre, zoom=1):
    assert boxes.edges == pytest.approx(np.array([[*centre - zoom * SIDES / 2, *centre + zoom * SIDES / 2]]) - 0.5)
    assert boxes.scores == pytest.approx(np.eye(len(KINDS))[[CAR]], abs=0.05)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gets_its_own_colours_and_gives_the_same_box(tmp_path, layout):
    detector = Detector(write_model(tmp_path / "m.onnx", layout, None if "yolox" in layout else NAMES))
    assert_one_car(detector.find(red_and_blue(), WHOLE), (112, 48))


def test_a_model_of_half_precision_and_free_size_is_run_at_the_size_in_its_metadata(tmp_path):
    path = write_model(tmp_path / "m.onnx", "ultralytics", shape=("n", 3, "h", "w"), half=True, imgsz="[128, 160]")
    assert_one_car(Detector(path).find(red_and_blue(), WHOLE), (112, 48))


def test_a_crop_of_a_large_frame_with_small_colour_planes_comes_back_in_its_pixels(tmp_path):
    full = red_and_blue((1280, 720), left=664, top=364, side=64)
    y, u, v = (
        np.uint8(low + plane * gain + 0.5)
        for plane, low, gain in [(full.y, 16, 219 / 255)] + [(p, 15.56, 224 / 255) for p in (full.u, full.v)]
    )
    tiles = [Tile((0, 0, 1280, 720), (0, 0, 56, 32)), Tile((600, 300, 856, 492), (32, 32, 160, 128))]
    boxes = Detector(write_model(tmp_path / "m.onnx")).find(Frame(0, 0.0, y, u[::2, ::2], v[::2, ::2]), tiles)
    assert_one_car(boxes, (696, 396), zoom=2)


def test_a_box_that_a_crop_cuts_is_dropped_but_one_at_the_pictures_edge_is_kept():
    tiles = [Tile((100, 0, 200, 100), (0, 0, 100, 100))]
    boxes = Boxes(np.array([[-2.0, 40, 30, 60], [50, -2, 70, 20]]), np.eye(len(KINDS))[[CAR, CAR]])
    assert in_frame(boxes, tiles, (400, 300)).edges.tolist() == [[149.5, -0.5, 169.5, 19.5]]


@given(st.lists(st.tuples(st.integers(0, 3), st.floats(-1, 1), st.sampled_from([PERSON, CAR, TRUCK])), max_size=12))
def test_each_thing_gets_one_box_and_a_person_stays_apart_from_a_vehicle(found):
    edges = np.reshape([np.array([10, 10, 40, 40]) + 50 * place + off for place, off, _ in found], (-1, 4))
    boxes = Boxes(edges, 0.5 * np.eye(len(KINDS))[[kind for *_, kind in found]])
    merged = in_frame(boxes, [Tile((0, 0, 200, 200), (0, 0, 200, 200))], (200, 200))
    assert len(merged.edges) == len({(place, kind == PERSON) for place, _, kind in found})
    assert (overlap(edges, merged.edges).max(1, initial=0) > 0.7).all()


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"names": ["cat", "dog", "hen"]}, "none of its classes is named car"),
        ({"layout": "ultralytics", "task": "segment"}, "task is 'segment'"),
        ({"layout": "end to end"}, "1 classes"),
        ({"stride": "32"}, r"output is \(1, 420, 85\) for a picture of 160x128"),
        ({"shape": (1, HEIGHT, WIDTH, 3)}, "cannot load it|it takes"),
        ({"shape": (1, 3, "h", "w")}, "does not run"),
        ({"shape": (1, 3, "h", "w"), "imgsz": "[99999, 99999]"}, "over 4096"),
    ],
)
def test_a_model_of_another_kind_is_told_what_was_expected(tmp_path, capfd, options, reason):
    with pytest.raises(InputError, match=rf"m\.onnx.*({reason}).*Expected .*YOLOX's.*Ultralytics'"):
        Detector(write_model(tmp_path / "m.onnx", **options))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("content", [None, b"", b"PK\x03\x04 weights for PyTorch", "cut"])
def test_a_file_that_is_no_model_is_named(tmp_path, content):
    path = tmp_path / "m.onnx"
    if content is not None:
        path.write_bytes(write_model(path).read_bytes()[:999] if content == "cut" else content)
    with pytest.raises(InputError, match=r"m\.onnx"):
        Detector(path)


def test_a_worker_loads_the_same_file_or_refuses(tmp_path):
    sent = pickle.dumps(Detector(write_model(tmp_path / "m.onnx")))
    _network.cache_clear()
    assert len(sent) < 1000
    assert_one_car(pickle.loads(sent).find(red_and_blue(), WHOLE), (112, 48))
    _network.cache_clear()
    write_model(tmp_path / "m.onnx", car=7)
    with pytest.raises(InputError, match="not the file that the run began with"):
        pickle.loads(sent).find(red_and_blue(), WHOLE)


def test_telemetry_is_off_and_a_gpu_comes_first_but_never_a_remote_service(tmp_path, monkeypatch):
    path, asked = write_model(tmp_path / "m.onnx"), []
    Detector(path)
    runtime = sys.modules["onnxruntime"]
    session = runtime.InferenceSession
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "0")
    monkeypatch.setattr(
        runtime, "get_available_providers", lambda: [f"{n}ExecutionProvider" for n in ("Azure", "CPU", "CUDA")]
    )
    monkeypatch.setattr(runtime, "InferenceSession", lambda m, o, p, **_: asked.extend(p) or session(m, o, p[-1:]))
    _network.cache_clear()
    Detector(path)
    assert (asked, os.environ["ORT_DISABLE_TELEMETRY"]) == (["CUDAExecutionProvider", "CPUExecutionProvider"], "1")


def test_the_runtime_is_needed_only_when_asked_for(tmp_path):
    code = "import sys; sys.modules['onnxruntime'] = None; import tracker; tracker.Detector(sys.argv[1])"
    done = subprocess.run(
        [sys.executable, "-c", code, write_model(tmp_path / "m.onnx")], capture_output=True, text=True
    )
    assert "InputError: --detector needs ONNX Runtime" in done.stderr
