"""The subtraction kernels beside plain numpy, and the first background against a known road."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

from tracker.foreground import subtract
from tracker.foreground.codes import BRIGHTER, DARKER_THAN, FAINT, SAME, TEXTURED, TINTED, UNSEEN
from tracker.foreground.empty_road import Samples
from tracker.foreground.light import BAND_ROWS
from tracker.foreground.steady import Steadier, align, enlarged, warped
from tracker.foreground.wet import find_mirror
from tracker.foreground.working import REPEAT_LEVELS, change_between, working_size
from tracker.geometry.camera import resize_pixels
from tracker.video.frame import Frame

randoms = st.integers(0, 2**32 - 1).map(np.random.default_rng)
SHAPE = (11, 150)


def random_inputs(random):
    model = np.float32([random.uniform(low, high, SHAPE) for low, high in ((0, 220), (-9, 9), (-9, 9), (0, 5))])
    planes = np.uint8([random.integers(low, high, SHAPE) for low, high in ((0, 256), (112, 144), (112, 144))])
    return planes, model, np.float32(random.uniform(0.7, 1.3, SHAPE))[::BAND_ROWS].repeat(BAND_ROWS, 0)[: SHAPE[0]]


@given(randoms)
def test_compare(random):
    (planes, model, gain), out = random_inputs(random), np.empty((5, *SHAPE), np.uint8)
    subtract.compare(planes, model, gain[::BAND_ROWS].copy(), 16.0, out)
    expected, seen = np.minimum(model[0] * gain, 239), np.maximum(planes[0] - 16.0, 0)
    ratio = (seen + subtract.DARK_FLOOR) / (expected + subtract.DARK_FLOOR)
    least = np.maximum(subtract.LEAST_CHANGE, subtract.NOISE_MULTIPLE * model[3])
    tint = planes[1:] - 128.0 - model[1:3] * gain * np.minimum(ratio, 1)
    darker = FAINT + (ratio[..., None] < DARKER_THAN).sum(-1)
    level = np.select([seen - expected > least, expected - seen > least], [BRIGHTER, darker], SAME)
    is_tinted = np.abs(tint).sum(0) > subtract.LEAST_TINT + 0.4 * least + subtract.SKY_TINT * np.maximum(1 - ratio, 0)
    assert (out[0] != level + TINTED * is_tinted).sum() <= 1  # a tie may round either way
    np.testing.assert_allclose(out[1:], [expected + 16, *(tint + 128), np.minimum(128 * ratio, 255)], atol=1.01)


@given(randoms)
def test_mark_texture(random):
    code = np.uint8(random.integers(0, 8, SHAPE) * (np.arange(SHAPE[1]) > 70))
    (ratio, luma), unseen = random.integers(100, 130, (2, *SHAPE), np.uint8), np.uint8(random.random(SHAPE) < 0.1)

    def contrast(plane):
        padded = np.pad(plane.astype(int), 1, "edge")
        return np.abs(padded[1:-1, 2:] - padded[1:-1, :-2]) + np.abs(padded[2:, 1:-1] - padded[:-2, 1:-1])

    is_textured = (
        (code != SAME) & (contrast(ratio) > subtract.TEXTURE_STEP) & (contrast(luma) > 2 * subtract.LEAST_CHANGE)
    )
    expected = np.where(unseen, UNSEEN, code + TEXTURED * is_textured)
    subtract.mark_texture(code, ratio, luma, unseen)
    np.testing.assert_array_equal(code[:, 1:-1], expected[:, 1:-1])


@given(randoms)
def test_learning(random):
    (planes, model, gain), rates = random_inputs(random), random.integers(0, 256, SHAPE, np.uint8)
    change = np.array([np.maximum(planes[0] - 16.0, 0), *(planes[1:] - 128.0)]) / gain - model[:3]
    noise = np.minimum(np.abs(change[0]) * gain, 3 * model[3] + 1) - model[3]
    expected = model.copy()
    expected[:, 1::4] += np.array([*(rates / 255 * change), np.minimum(rates / 255, subtract.NOISE_RATE) * noise])[
        :, 1::4
    ]
    subtract.learn(planes, model, gain[::BAND_ROWS].copy(), 16.0, rates, (1, 4))
    np.testing.assert_allclose(model, expected, atol=1e-3)

    detail = planes[1].copy()
    subtract.learn_detail(planes[0], detail, rates, gain, 16.0)
    mixed = planes[1] + rates / 255 * ((planes[0] - 16.0) / gain + 16 - planes[1])
    np.testing.assert_allclose(detail, mixed.clip(0, 255), atol=0.51)


@given(randoms, st.integers(1, 1000))
def test_changes_are_counted_until_there_are_enough(random, enough):
    first, second = random.integers(100, 130, (2, *SHAPE), np.uint8)
    changes = (cv2.absdiff(first, second)[::2] > REPEAT_LEVELS).sum() / 2
    counted = change_between(*(Frame(0, 0.0, luma, luma, luma) for luma in (first, second)), enough)
    assert min(changes, enough) <= counted <= changes


@given(randoms)
def test_nothing_is_learned_beside_a_vehicle_or_where_nothing_is_seen(random):
    code, busy = random.choice(np.uint8([SAME, BRIGHTER, UNSEEN]), (24, 40)), np.zeros((24, 40), np.uint8)
    top, left = random.integers(2, 14, 2)
    busy[top : top + 6, left : left + 7] = 3
    rates = np.full_like(code, 99)
    subtract.learning_rates(code, busy, 40, 10, (1, 2), rates)
    expected = np.select([cv2.dilate(busy, np.ones((5, 5))) > 0, code == SAME, code == BRIGHTER], [0, 40, 10])
    np.testing.assert_array_equal(rates[1::2], expected[1::2])
    assert (rates[::2] == 99).all()


@pytest.mark.parametrize("plane", [0, 1, 2])
def test_only_the_tiles_round_a_change_of_light_or_colour_are_compared(plane):
    model, planes = np.zeros((4, 24, 150), np.float32), np.full((3, 24, 150), 128, np.uint8)
    model[0], out = 112, np.empty((5, 24, 150), np.uint8)
    planes[plane, 8:16, 70:140] = 170
    planes[0, 2, 5] = 200  # alone, so it is noise
    subtract.compare(planes, model, np.ones((24, 150), np.float32), 16.0, out)
    np.testing.assert_array_equal(out[0], (planes[plane] == 170) * (TINTED if plane else BRIGHTER))
    assert (out[1] == 128).all()


@given(randoms)
def test_the_warp_is_bilinear(random):
    plane = random.integers(0, 256, (40, 90), np.uint8)
    sway = np.eye(2, 3) + random.normal(0, (0.02, 0.02, 6), (2, 3))
    across, down = np.tensordot(sway, [*np.indices((20, 70))[::-1], np.ones((20, 70))], 1)
    expected = map_coordinates(plane.astype(float), [down, across], order=1, mode="nearest")
    np.testing.assert_allclose(warped(plane, sway, (0, 0, 70, 20)), expected, atol=1)


@given(randoms)
def test_a_sway_is_the_same_at_full_size(random):
    sway, pixel = np.eye(2, 3) + random.normal(0, (0.02, 0.02, 6), (2, 3)), random.uniform(0, 90, 2)
    sizes = (160, 90), (720, 576)
    moved = enlarged(sway, *sizes) @ [*resize_pixels(pixel, *sizes), 1]
    np.testing.assert_allclose(moved, resize_pixels(sway @ [*pixel, 1], *sizes))


def test_a_motion_that_takes_the_landmarks_off_the_picture_does_not_agree_with_it():
    road = cv2.resize(np.random.default_rng(0).integers(40, 200, (30, 40), np.uint8), (320, 240))
    landmarks, clear = Steadier(road)._landmarks, np.zeros_like(road)
    assert align(cv2.blur(road, (3, 3)), landmarks, clear, np.zeros(4)) > 0.9
    assert align(road, landmarks, clear, np.array([1600.0, -6900.0, 0.0, 0.0])) < 0.01


def test_a_lock_on_the_wrong_lane_line_is_left():
    road = np.tile(np.uint8(100 + 80 * (np.arange(320) % 14 < 3)), (240, 1))
    road[:100] = cv2.resize(np.random.default_rng(0).integers(60, 160, (25, 80), np.uint8), (320, 100))
    steadier = Steadier(road)
    steadier.motion[0] = 14.0
    assert steadier.measure(road, np.zeros_like(road)) is None


@pytest.mark.parametrize(
    ("size", "working"),
    [((320, 240), (320, 240)), ((800, 600), (554, 416)), ((960, 540), (480, 270)), ((1920, 1080), (640, 360))],
)
def test_the_working_picture_is_smaller_by_a_whole_factor_if_that_loses_little(size, working):
    assert working_size(size) == working


@pytest.mark.parametrize(("has_stood", "is_enough"), [(False, True), (True, False)])
def test_a_short_start_shows_the_road_unless_a_car_stood_through_it(has_stood, is_enough):
    road = cv2.blur(np.random.default_rng(1).integers(70, 130, (180, 320), np.uint8), (5, 5))

    def frame(index):
        picture, left = road.copy(), 20 if has_stood and index < 14 else 67 * index % 290
        picture[80:100, left : left + 30] = 220
        return Frame.from_bgr(picture, float(index), index)

    assert Samples.of(map(frame, range(16))).agree(2) == is_enough


def test_the_road_is_found_under_cars_that_stand_on_it_most_of_the_time():
    random = np.random.default_rng(1)
    road = cv2.blur(random.integers(70, 130, (120, 160), np.uint8), (5, 5))

    def frame(index):
        picture = road.copy()
        if index % 8 != 7:  # each red light holds another car on the same spot
            picture[40:70, 50:110], picture[48:56, 65:95] = (200, 30, 240)[index // 8], 60
        return Frame.from_bgr(picture, float(index), index)

    samples = Samples(frame(0))
    for index in range(1, 24):
        samples.add(frame(index))
    assert cv2.absdiff(samples.empty_road().detail, road).max() < 8


def test_a_faint_tail_below_a_strong_change_is_a_mirror_but_a_faint_bonnet_is_not():
    changes = np.zeros((120, 2), int)
    changes[10:20], changes[20:35] = 100, 15
    changes[35:40, 1] = -60  # the underside of a grey car
    luma, backdrop = np.uint8(100 + changes), np.full((120, 2), 100, np.uint8)
    code, mirror = np.uint8(np.select([changes > 0, changes < 0], [BRIGHTER, FAINT + 3])), np.empty_like(luma)
    counts = find_mirror(code, luma, backdrop, np.full((2, 120, 2), 128, np.uint8), 30, mirror)
    assert np.argwhere(mirror & (changes != 0)).tolist() == [[row, 0] for row in range(20, 35)]
    assert counts == (10, 25)
