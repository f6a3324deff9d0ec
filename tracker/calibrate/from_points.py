"""A camera from ground points: find those that disagree, fit the rest, and say how good the result is."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.special import softmax

from tracker.calibrate.point_checks import MIN_POINTS, check_points, lie_on_a_line
from tracker.calibrate.point_fit import KNOWN_HEIGHT_SD, PointFit, PointFitter, deviation_of
from tracker.calibrate.points import GroundPoints
from tracker.calibrate.scene_format import why_impossible
from tracker.errors import InputError
from tracker.geometry.camera import Camera

LOCAL_REACH_M = 200.0  # points further than this from (0, 0) get an origin of their own

# A blunder (a typing slip, the wrong corner) is as likely to be 5 to 50 px off as 50 to 500.
BLUNDER_CHANCE = 0.02
BLUNDER_RANGE_PX = (5.0, 2000.0)
MAX_BLUNDER_SHARE = 0.3
MAX_SUSPECTS = 10
CERTAIN = 0.9

# Past the first of each pair the user is cautioned, and past the second the points are refused.
ROUGH_MISS, MAX_MISS = 0.004, 0.02  # root mean square, as a share of the picture's diagonal
MAP_MISS_M = 0.4  # a place read from a map may be this far off, which is many pixels near the camera
ROUGH_FOCAL_SD, MAX_FOCAL_SD = 0.1, 0.4
ROUGH_DISTANCE_SD, MAX_DISTANCE_SD = 0.03, 0.25
ENOUGH_POINTS = 6
USUAL_HEIGHTS_M = (2.0, 25.0)
HEIGHT_DISAGREES_SDS = 3.5


@dataclass(frozen=True)
class PointCalibration:
    camera: Camera
    points: GroundPoints
    used: np.ndarray  # (n,) False for a point that was left out
    misses_px: np.ndarray  # (n,) from each pixel to where the camera puts its place; NaN if behind the camera
    misses_m: np.ndarray  # (n,) the same on the ground; NaN if the pixel is above the horizon
    focal_sd_px: float
    distance_sd: float  # of a short distance among the points, and so of a speed, as a share of it
    cautions: list[str]


def camera_from_points(
    points: GroundPoints, image_size: tuple[int, int], pixel_aspect: float = 1.0, height_m: float | None = None
) -> PointCalibration:
    """`height_m` is the camera's height, if that is known."""
    check_points(points, image_size)
    middle = np.median(points.ground_m, axis=0)
    origin = middle.round() if np.abs(middle).max() > LOCAL_REACH_M else np.zeros(2)
    local = replace(points, ground_m=points.ground_m - origin)
    fitter = PointFitter(image_size, float(pixel_aspect))
    left_out, fit, cautions = _sift(fitter, local)
    kept = local.without(left_out)
    if _fits_badly(fit.camera, kept):
        raise _no_camera_fits()
    camera = _with_height(replace(fitter, height_m=height_m), fit.camera, kept) if height_m else fit.camera
    result = PointCalibration(
        camera=replace(camera, origin_m=(float(origin[0]), float(origin[1]))),
        points=points,
        used=~np.isin(np.arange(len(points)), left_out),
        misses_px=_misses_px(camera, local),
        misses_m=_misses_m(camera, local),
        focal_sd_px=float(deviation_of(lambda each: each.parameters[0], camera)),
        distance_sd=_distance_sd(camera, kept),
        cautions=cautions,
    )
    _refuse_if_unfixed(result)
    return replace(result, cautions=cautions + _cautions(result))


def _sift(fitter: PointFitter, points: GroundPoints) -> tuple[tuple[int, ...], PointFit, list[str]]:
    """Which points to leave out as blunders, the fit to the others, and what to tell the user about it."""
    whole = fitter.fit(points)
    if whole and _misses_px(whole.camera, points).max() < BLUNDER_RANGE_PX[0] / 2:
        return (), whole, []
    fits: dict[tuple[int, ...], PointFit] = {(): whole} if whole else {}
    for suspects in _suspects(points):
        rest = points.without(suspects)
        if not lie_on_a_line(rest) and (fit := fitter.fit(rest)):
            fits[suspects] = fit
    if not fits:
        raise _no_camera_fits()
    scores = [
        fit.log_evidence + _blunder_log_density(_misses_px(fit.camera, points)[list(suspects)])
        for suspects, fit in fits.items()
    ]
    chances = dict(zip(fits, softmax(scores), strict=True))
    blame = np.zeros(len(points))
    for suspects, chance in chances.items():
        blame[list(suspects)] += chance
    best = max(chances, key=lambda suspects: chances[suspects])
    likeliest = _row_names(points.rows[blame >= blame.max() / 10], "or")
    if whole and chances[()] > 1 - CERTAIN and not _fits_badly(whole.camera, points):
        return (), whole, [f"Check {likeliest}: it may be wrong, but was kept."] if chances[()] < 0.5 else []
    if blame.max() < 1 - CERTAIN:
        raise _no_camera_fits()
    # Four points fit some camera almost whatever they are, so they cannot vouch for each other.
    if not best or blame[list(best)].max() < CERTAIN or len(points) - len(best) == MIN_POINTS:
        raise InputError(f"The points disagree, most likely in {likeliest}; correct that, or add more points")
    names = _row_names(points.rows[list(best)], "and")
    return best, fits[best], [f"Left out {names}, which the other points contradict. Check for a slip."]


def _suspects(points: GroundPoints) -> list[tuple[int, ...]]:
    """Sets of points worth trying without: each alone, and the worst few under a homography that ignores blunders."""
    most = min(len(points) - MIN_POINTS, max(1, int(MAX_BLUNDER_SHARE * len(points))))
    if not most:
        return []
    homography, _ = cv2.findHomography(points.ground_m, points.pixels, cv2.LMEDS)
    misses_px = np.zeros(len(points))
    if homography is not None:
        misses_px = np.linalg.norm(
            cv2.perspectiveTransform(points.ground_m[None], homography)[0] - points.pixels, axis=1
        )
    worst = np.argsort(-misses_px).tolist()
    far_off = min(most, int(np.sum(misses_px > max(BLUNDER_RANGE_PX[0], 5 * np.median(misses_px)))))
    counts = {*range(1, min(most, MAX_SUSPECTS) + 1), far_off} - {0}
    return sorted({(index,) for index in worst[:MAX_SUSPECTS]} | {tuple(sorted(worst[:count])) for count in counts})


def _blunder_log_density(misses_px: np.ndarray) -> float:
    least, most = BLUNDER_RANGE_PX
    sizes = np.nan_to_num(misses_px, nan=most).clip(least, most)
    return float(np.log(BLUNDER_CHANCE / (2 * np.pi * sizes**2 * np.log(most / least))).sum())


def _with_height(fitter: PointFitter, unaided: Camera, points: GroundPoints) -> Camera:
    """The fit that also uses the known height, unless the points contradict it."""
    known_m, found_m, sd_m = fitter.height_m or 0.0, unaided.position_m[2], _height_sd_m(unaided)
    agrees = abs(np.log(known_m / found_m)) < HEIGHT_DISAGREES_SDS * np.hypot(sd_m / found_m, KNOWN_HEIGHT_SD)
    if agrees and (fit := fitter.fit(points)):
        return fit.camera
    raise InputError(
        f"The scene says camera_height_m = {known_m:g}, but the points put the camera {found_m:.1f} m up "
        f"(give or take {sd_m:.1f}); check that both are in metres, or remove the height"
    )


def _refuse_if_unfixed(result: PointCalibration) -> None:
    camera = result.camera
    if why_impossible(camera):
        raise InputError(
            f"The points give no real camera ({camera.position_m[2]:.1f} m up, focal length {camera.focal_px:.0f} px); "
            "check that x_m and y_m are in metres and that each row pairs a pixel with its own place"
        )
    if result.focal_sd_px > MAX_FOCAL_SD * camera.focal_px:
        raise InputError(
            "The points do not fix the focal length: they are close together, or seen from straight above. "
            "Add points near and far, or give camera_height_m under [known] in a scene"
        )
    if not result.distance_sd <= MAX_DISTANCE_SD:
        raise InputError("The points are too close together, or too nearly in line, to fix a camera; spread them out")


def _cautions(result: PointCalibration) -> list[str]:
    camera, height_m = result.camera, result.camera.position_m[2]
    checks = [
        (result.used.sum() < ENOUGH_POINTS, "So few points can hide a mistake, or lens distortion; eight are better."),
        (
            _relative_miss(camera, result.misses_px[result.used]) > ROUGH_MISS,
            "The points fit only roughly: check the largest misses, and that all lie on one flat road surface.",
        ),
        (
            result.focal_sd_px > ROUGH_FOCAL_SD * camera.focal_px,
            "The focal length is poorly fixed, so vehicle heights will be rough: add points near and far, "
            "or give camera_height_m under [known] in the scene.",
        ),
        (result.distance_sd > ROUGH_DISTANCE_SD, "Speeds will be rough: add points, spread over the road."),
        (
            not USUAL_HEIGHTS_M[0] <= height_m <= USUAL_HEIGHTS_M[1],
            f"The camera comes out {height_m:.1f} m up. If it is not, x_m and y_m are not in metres.",
        ),
    ]
    return [caution for applies, caution in checks if applies]


def _no_camera_fits() -> InputError:
    return InputError(
        "No camera fits these points, and no single one is to blame; check that each row pairs a pixel with "
        "its own place, and that all lie on the road surface"
    )


def _distance_sd(camera: Camera, points: GroundPoints) -> float:
    """The median over the points of the deviation of a short step, in its worst direction."""
    angles = np.radians([0, 45, 90, 135])
    step_m = 0.1
    steps = step_m * np.column_stack([np.cos(angles), np.sin(angles)])
    starts = camera.image_from_ground(points.ground_m[:, None])
    ends = camera.image_from_ground(points.ground_m[:, None] + steps)

    def lengths_m(other: Camera) -> np.ndarray:
        return np.linalg.norm(other.ground_from_image(ends) - other.ground_from_image(starts), axis=-1)

    return float(np.median(deviation_of(lengths_m, camera).max(1)) / step_m)


def _height_sd_m(camera: Camera) -> float:
    return float(deviation_of(lambda each: each.position_m[2], camera))


def _misses_px(camera: Camera, points: GroundPoints) -> np.ndarray:
    return np.linalg.norm(camera.image_from_ground(points.ground_m) - points.pixels, axis=1)


def _misses_m(camera: Camera, points: GroundPoints) -> np.ndarray:
    return np.linalg.norm(camera.ground_from_image(points.pixels) - points.ground_m, axis=1)


def _fits_badly(camera: Camera, points: GroundPoints) -> bool:
    excused = _misses_m(camera, points) < MAP_MISS_M
    return not _relative_miss(camera, np.where(excused, 0, _misses_px(camera, points))) <= MAX_MISS


def _relative_miss(camera: Camera, misses_px: np.ndarray) -> float:
    return float(np.sqrt(np.mean(misses_px**2)) / np.hypot(*camera.image_size))


def _row_names(rows: np.ndarray, conjunction: str) -> str:
    *others, last = (f"row {row}" for row in rows)
    return f"{', '.join(others)} {conjunction} {last}" if others else last
