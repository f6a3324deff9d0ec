import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import tracker
from tests.log.examples import SCENE, WEST
from tests.pipeline.replay import replay_in
from tracker.cli.main import main


@pytest.fixture
def roadshape(tmp_path, monkeypatch, capsys):
    replay_in(tmp_path, monkeypatch)

    def call(words):
        with pytest.raises(SystemExit) as caught:
            main(words.split())
        printed = capsys.readouterr()
        assert not printed.out
        return caught.value.code, printed.err

    return call


def test_run_ends_with_a_summary(roadshape):
    Path("site.toml").write_text(replace(SCENE, lines=[replace(WEST, name="[bold]A1[/x]")]).to_toml())
    status, said = roadshape("run road.mp4 --scene site.toml --units imperial")
    assert status == 0
    for words in ("Vehicles: 2 (car 2)", "22.4 mph", "Line [bold]A1[/x]: 2 forward, 0 backward", "frames a second"):
        assert words in said


def test_run_says_when_its_lines_miss_the_traffic(roadshape):
    Path("site.toml").write_text(replace(SCENE, lines=[replace(WEST, pixels=((0, 0), (9, 0)))]).to_toml())
    assert "No vehicle crossed a line" in roadshape("run road.mp4 --scene site.toml")[1]


def test_export_makes_the_same_tables_again(roadshape):
    roadshape("run road.mp4 --scene site.toml --units imperial --tracks --out out")
    Path("road.mp4").unlink()
    assert roadshape("export out --format csv --tracks --out again")[0] == 0
    tables = Path("out").glob("*.csv")
    assert [path.read_bytes() == Path("again", path.name).read_bytes() for path in tables] == [True] * 4
    assert roadshape("export out --format obj --out out/shapes")[0] == 0
    assert sorted(path.name for path in Path("out/shapes").iterdir()) == ["1.obj", "2.obj", "shapes.csv"]


def test_ctrl_c_has_its_own_status(roadshape, tmp_path, monkeypatch):
    replay_in(tmp_path, monkeypatch, lambda index: index == 10 and signal.raise_signal(signal.SIGINT))
    status, said = roadshape("run road.mp4")
    assert status == 130
    assert "Vehicles: 1" in said
    assert "(run stopped)" in said


@pytest.mark.parametrize("words", ["run none.mp4", "run road.mp4 --out site.toml", "export . --format csv --out x"])
def test_bad_input_is_one_line_and_status_two(roadshape, words):
    status, said = roadshape(words)
    assert (status, len(said.splitlines())) == (2, 1)


@pytest.mark.parametrize("name", tracker.__all__)
def test_the_library_has_what_it_lists(name):
    assert getattr(tracker, name).__name__ == name


@pytest.mark.parametrize(
    ("module", "needless"),
    [
        ("cli.main", {"numpy", "cv2", "numba", "scipy", "av", "pydantic", "rich"}),
        ("log.export", {"numba", "scipy", "pandas", "av"}),
        ("pipeline.run", {"pandas", "matplotlib", "trimesh"}),
    ],
)
def test_slow_libraries_load_only_where_they_are_needed(module, needless):
    code = f"import sys, tracker.{module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not needless.intersection(loaded)
