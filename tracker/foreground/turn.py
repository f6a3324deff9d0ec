"""Find how a camera has turned on its mount, from a picture before and one after."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import least_squares

from tracker.foreground.edges import by_cell, edges_of
from tracker.foreground.working import shrunk
from tracker.geometry.camera import Camera, resize_pixels
from tracker.video.frame import Frame

MOST_FEATURES, FEWEST_MATCHES = 1200, 12
DISTINCT_RATIO = 0.8  # of the distances to the best match and the next
MATCH_PX, FIT_PX = 3.0, 1.0
STILL_PX = 0.4
LEAST_OVERLAP, LEAST_KEPT = 0.4, 0.45
# A turn is the likely cause. A zoom, or a shift of the picture by a stabiliser, has to be shown by the matches.
SHIFT_SD_PX, ZOOM_SD = 20.0, 0.02
FAR_M = 1e4
MAP_STEP_PX = 8
LOST_BELOW = 0.2  # share of a view's edges that a picture still has
KNOCK_SHARE = 0.07  # of the picture's width: a shift that the steadier cannot be left to follow
COMPARED_SIZE, LIKE_LIGHT = (240, 144), 1.5  # pictures whose levels differ by a larger factor cannot be compared
LASTING_GLIMPSES = 3


def carried(pixels: ArrayLike, old: Camera, new: Camera) -> np.ndarray:
    """Where a camera that has turned sees what was at these pixels: a homography, but for the lens's distortion."""
    return new.image_from_world(new.position_m + FAR_M * old.rays(pixels))


def find_turn(camera: Camera, before: np.ndarray, after: np.ndarray) -> Camera | None:
    """The camera that took `after`, or None if no turn of the one that took `before` explains it."""
    old, new = _matches(before, after)
    # A burned-in caption stays where it was, and can outvote the scene.
    for chosen in (np.ones(len(old), bool), np.linalg.norm(new - old, axis=1) > MATCH_PX):
        if chosen.sum() < FEWEST_MATCHES:
            continue
        agree = cv2.findHomography(old[chosen], new[chosen], cv2.RANSAC, MATCH_PX)[1]
        if agree is not None and agree.sum() >= FEWEST_MATCHES:
            rows = np.flatnonzero(chosen)[agree.ravel() > 0]
            turned = fit_turn(camera, old[rows], new[rows], before.shape[::-1])
            if turned and shows_the_same(camera, before, turned, after):
                return turned
    return None


def fit_turn(camera: Camera, old_px: np.ndarray, new_px: np.ndarray, size: tuple[int, ...]) -> Camera | None:
    """The camera that sees at `new_px` what this one saw at `old_px`, in pictures of that size."""
    if np.quantile(np.linalg.norm(new_px - old_px, axis=1), 0.75) < STILL_PX:
        return camera
    pixel = camera.image_size[0] / size[0]
    old_px, new_px = (resize_pixels(each, (size[0], size[1]), camera.image_size) for each in (old_px, new_px))
    points_m = camera.position_m + FAR_M * camera.rays(old_px)

    def turned(change: np.ndarray) -> Camera:
        matrix = cv2.Rodrigues(change[:3])[0] @ camera.rotation_matrix
        values = [camera.focal_px * np.exp(change[5]), camera.distortion[0], *cv2.Rodrigues(matrix)[0].ravel()]
        u, v = (camera.principal_point + pixel * change[3:5]).tolist()
        return replace(camera, principal_point=(u, v)).with_parameters(np.append(values, -matrix @ camera.position_m))

    def misses(change: np.ndarray) -> np.ndarray:
        off_px = np.nan_to_num(turned(change).image_from_world(points_m) - new_px, nan=1e3) / pixel
        return np.concatenate([off_px.ravel(), change[3:5] / SHIFT_SD_PX, change[5:] / ZOOM_SD])

    fit = least_squares(misses, np.zeros(6), loss="soft_l1", f_scale=FIT_PX / 2, x_scale="jac", max_nfev=40)
    return turned(fit.x) if np.median(np.hypot(*fit.fun[:-3].reshape(-1, 2).T)) < FIT_PX else None


def shows_the_same(old: Camera, before: np.ndarray, new: Camera, after: np.ndarray) -> bool:
    """Whether the second picture, turned back, has the edges of the first."""
    size = before.shape[1], before.shape[0]
    coarse = size[0] // MAP_STEP_PX, size[1] // MAP_STEP_PX
    grid = resize_pixels(np.stack(np.meshgrid(*map(np.arange, coarse)), -1), coarse, size)
    moves = np.nan_to_num(carried(grid, old.resized(size), new.resized(size)) - grid, nan=-1e4).astype(np.float32)
    places = cv2.resize(moves, size) + np.stack(np.meshgrid(*map(np.arange, size)), -1).astype(np.float32)
    back = cv2.remap(after, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    shared = by_cell(((places >= 0) & (places < size)).all(-1)) > 0.7
    return bool(shared.mean() > LEAST_OVERLAP and edges_of(before).kept_in(edges_of(back), shared) > LEAST_KEPT)


def until_moved(glimpses: Iterable[Frame]) -> Iterator[Frame]:
    """Those that come before a lasting change of view. A view counts once two have shown it: a lorry may fill one."""
    first, agreeing, doubted = None, 0, list[Frame]()
    for frame in glimpses:
        luma = shrunk(frame.y[::2, ::2], COMPARED_SIZE)
        if first is not None and not _is_another_view(first, luma):
            agreeing += 1
        elif agreeing:
            doubted.append(frame)
            if len(doubted) == LASTING_GLIMPSES:
                return
            continue
        else:
            first = luma
        yield from (*doubted, frame)
        doubted = []


def _is_another_view(before: np.ndarray, after: np.ndarray) -> bool:
    old, new = edges_of(before), edges_of(after)
    if old.is_blank or new.is_blank or max(old.level, new.level) > LIKE_LIGHT * min(old.level, new.level):
        return False
    if old.kept_in(new) >= LOST_BELOW:
        return False
    shift = np.array(cv2.phaseCorrelate(after.astype(np.float32), before.astype(np.float32))[0])
    back = np.column_stack([np.eye(2), shift * (np.hypot(*shift) < KNOCK_SHARE * COMPARED_SIZE[0])])
    steadied = edges_of(cv2.warpAffine(after, back, COMPARED_SIZE, borderMode=cv2.BORDER_REPLICATE))
    return old.kept_in(steadied) < LOST_BELOW


def _matches(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    finder, levelled = cv2.SIFT.create(MOST_FEATURES, contrastThreshold=0.01), cv2.createCLAHE(4.0, (4, 4))
    (old, old_looks), (new, new_looks) = (
        finder.detectAndCompute(levelled.apply(luma), None) for luma in (before, after)
    )
    pairs = cv2.BFMatcher().knnMatch(old_looks, new_looks, 2) if min(len(old), len(new)) > 2 else []
    good = [best for best, other in pairs if best.distance < DISTINCT_RATIO * other.distance]
    places = np.array([(old[match.queryIdx].pt, new[match.trainIdx].pt) for match in good]).reshape(-1, 2, 2)
    return places[:, 0], places[:, 1]
