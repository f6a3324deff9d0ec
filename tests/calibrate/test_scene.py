from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.calibrate.surveys import CAMERA
from tracker.calibrate.scene import Line, Scene, parse_scene, read_scene
from tracker.errors import InputError

CAMERA_TEXT = """\
[camera]
image_size = [1280, 720]
focal_px = 1100
rotation = [1.92, 0, 0]
translation = [0, 3.6, 12]
"""
REST = """
# The council asked for this one.
[[line]]
name = "main"  # by the school
pixels = [[410.0, 230.5], [980, 360]]
forward = "north"

[[watch]]
pixels = [[0, 200], [1279, 200], [640, 719]]

[[ignore]]
name = "tree"
pixels = [[0, 0], [100, 0], [0, 100]]

[known]
camera_height_m = 7.5
"""
TEXT = "# Mill Lane\n" + CAMERA_TEXT + REST


def test_a_scene_is_read(tmp_path):
    (tmp_path / "scene.toml").write_bytes(TEXT.replace("\n", "\r\n").encode("utf-8-sig"))
    scene = read_scene(tmp_path / "scene.toml")
    assert scene.lines == [Line("main", ((410, 230.5), (980, 360)), "north", "backward")]
    assert scene.ignore == [((0, 0), (100, 0), (0, 100))]
    assert scene.known.camera_height_m == 7.5
    assert (scene.camera.focal_px, scene.camera.principal_point, scene.camera.covariance) == (
        1100,
        (639.5, 359.5),
        None,
    )
    assert scene.to_toml().splitlines() == TEXT.splitlines()


def test_an_empty_file_is_the_empty_scene():
    assert parse_scene("") == Scene() == Scene().fitted_to((640, 480), 1.0)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("focal_px", "focal", "unknown key 'focal'; did you mean focal_px"),
        ("[[line]]", "[[Lines]]", "unknown key 'Lines'; did you mean line"),
        ("camera_height_m", "height_m", "did you mean camera_height_m"),
        ("camera_height_m = 7.5", "focal_px = 3", "belongs under the camera heading"),
        ("[[line]]", "[line]", "double brackets"),
        ("focal_px = 1100", "", "focal_px is missing"),
        ("1100", '"1100"', "focal_px should be a number alone"),
        ("1100", "nan", "focal_px should be a finite number"),
        ("1100", "3.6", "in pixels, not mm"),
        ("1100", "1100,5", "line 4.*focal_px = 1100,5"),
        ("[0, 3.6, 12]", "[0, -3.6, -12]", "below the ground"),
        ("[0, 3.6, 12]", "[0, 3.6]", "translation should be three numbers"),
        ("[1.92, 0, 0]\ntranslation = [0, 3.6, 12]", "[0, 0, 0]\ntranslation = [0, 0, -8]", "sky"),
        ("1100", "1100\ndistortion = [-40]", "distortion is so strong"),
        ("1100", "1100\ncovariance = [[1]]", "8 rows of 8"),
        ("1100", f"1100\ncovariance = {(-np.eye(8)).tolist()}", "negative variance"),
        ("[980, 360]", "[410, 230.5]", r"\[\[line\]\] number 1: both ends"),
        ("[980, 360]", "[980, 360], [1, 2]", "two for a line"),
        ('"north"', '"backward"', "same name"),
        ('"main"', '" "', "name should have at least 1"),
        ("[[watch]]", '[[line]]\nname = "main"\npixels = [[1, 2], [3, 4]]\n[[watch]]', "two lines are named 'main'"),
        ("[640, 719]", "[640, 200]", "enclose nothing"),
        ("7.5", "-7.5", "camera_height_m should be greater"),
        pytest.param(
            "[known]", "[[ignore]]\npixels = [[0, 0], [1, 0], [0, 1]]\n" * 200 + "[known]", "limit of 200", id="many"
        ),
        pytest.param("7.5", "[" * 5000, "not valid TOML", id="deep"),
    ],
)
def test_a_bad_scene_is_refused_with_its_cause(old, new, reason):
    with pytest.raises(InputError, match=f"^site.toml.*{reason}"):
        parse_scene(TEXT.replace(old, new), "site.toml")


@pytest.mark.parametrize(("size", "aspect"), [((640, 360), 1.0), ((854, 480), 1.0), ((1440, 1080), 4 / 3)])
def test_lines_and_regions_stay_on_the_same_ground_in_another_size(size, aspect):
    def on_ground(scene):
        return scene.camera.ground_from_image([*scene.lines[0].pixels, *scene.watch[0], *scene.ignore[0]])

    scene = parse_scene(TEXT)
    fitted = scene.fitted_to(size, aspect)
    assert fitted.camera.image_size == size
    np.testing.assert_allclose(on_ground(fitted), on_ground(scene), atol=1e-6)
    assert parse_scene(fitted.to_toml()) == fitted == fitted.fitted_to(size, aspect)


def test_image_size_scales_a_scene_with_no_camera():
    fitted = parse_scene("image_size = [1280, 720]\n" + REST).fitted_to((640, 360), 1.0)
    assert fitted.lines[0].pixels == ((204.75, 115.0), (489.75, 179.75))
    assert parse_scene(fitted.to_toml()).fitted_to((640, 360), 1.0) == fitted


def test_a_scene_for_another_picture_is_refused():
    with pytest.raises(InputError, match=r"1280x720 picture, but the video is 640x480"):
        parse_scene(TEXT).fitted_to((640, 480), 1.0)
    with pytest.raises(InputError, match="line 'main' lies outside the 320x180 picture"):
        parse_scene(REST).fitted_to((320, 180), 1.0)


@pytest.mark.parametrize("text", [TEXT, REST, REST.rstrip()])
def test_a_new_camera_keeps_everything_else(text):
    camera = replace(CAMERA, covariance=np.eye(8) / 3, origin_m=(844091.0, 5673190.0))
    saved = parse_scene(text).with_camera(camera, [[1, 2, 844091.25, 5673190.5]]).to_toml()
    assert REST in saved
    scene = parse_scene(saved)
    assert scene.camera == camera
    assert (scene.camera.covariance == camera.covariance).all()
    assert scene.points == ((1, 2, 844091.25, 5673190.5),)
    plain = parse_scene(scene.with_camera(CAMERA).to_toml())
    assert (plain.camera, plain.camera.covariance, plain.points) == (CAMERA, None, ())


@pytest.mark.parametrize("camera", [None, CAMERA.resized((640, 360))])
def test_lines_keep_their_own_size_when_their_camera_goes(camera):
    saved = parse_scene(TEXT).with_camera(camera).to_toml()
    assert REST in saved
    assert parse_scene(saved).fitted_to((640, 360), 1.0).lines[0].pixels == ((204.75, 115.0), (489.75, 179.75))


def test_a_provisional_camera_stays_provisional():
    assert not parse_scene(Scene(replace(CAMERA, metric=False)).to_toml()).camera.metric


@given(
    st.lists(st.text(max_size=20).map(lambda name: f"<{name}>"), max_size=3, unique=True), st.sampled_from(["", TEXT])
)
def test_lines_of_any_name_survive_saving(names, text):
    scene = replace(parse_scene(text), lines=[Line(name, ((1.5, 2.0), (3.0, 4.0))) for name in names])
    assert parse_scene(scene.to_toml()) == scene


def test_adding_and_removing_lines_keeps_the_comments_of_the_others():
    scene = parse_scene(
        TEXT.replace("\n# The council", '\n# Old.\n[[line]]\nname = "old"\npixels = [[1, 2], [3, 4]]\n\n# The council')
    )
    assert replace(scene, lines=scene.lines[1:]).to_toml() == TEXT
    more = replace(scene, lines=[*scene.lines, Line("new", ((5, 6), (7, 8)))])
    assert parse_scene(more.to_toml()) == more
    assert "# by the school" in more.to_toml()


@pytest.mark.parametrize(
    "text",
    [
        "camera = {" + ", ".join(CAMERA_TEXT.splitlines()[1:]) + "}\n" + REST,
        "".join(f"camera.{row}\n" for row in CAMERA_TEXT.splitlines()[1:]) + REST,
        'line = [{name = "a", pixels = [[1, 2], [3, 4]]}]\n' + CAMERA_TEXT.rstrip(),
        '[[line]]\nname = "a"\npixels = [[1, 2], [3, 4]]\n# Between.\n' + TEXT,
        "# Only a comment",
    ],
    ids=["inline camera", "dotted keys", "inline lines", "scattered lines", "no last newline"],
)
def test_every_way_of_writing_toml_can_be_rewritten(text):
    scene = parse_scene(text).with_camera(replace(CAMERA, covariance=np.eye(8)), [[1, 2, 3, 4]]).fitted_to((640, 360))
    scene = replace(scene, lines=[*scene.lines, Line("new", ((5, 6), (7, 8)))])
    assert parse_scene(scene.to_toml()) == scene


@pytest.mark.parametrize(
    ("fact", "cause"),
    [
        ('camera_height_m = "7.5"', "no quotes"),
        ("camera_height_m = 7,5", "decimals with a point"),
        ("camera_height_m = 7.5 m", "number alone"),
        ("camera_height_m =\xa07.5", "no-break space"),
        ("region = “europe”", "straight quotes"),
    ],
)
def test_a_fact_typed_as_in_prose_is_refused_with_its_cause(fact, cause):
    with pytest.raises(InputError, match=cause):
        parse_scene(f"[known]\n{fact}\n")
