"""A camera from the traffic alone: keep the best vehicles that trackers finish, and refine it on them."""

from dataclasses import replace

import numpy as np

from tracker.calibrate.bundle import PROPORTION_SDS, USUAL_MOUNT_SD, Bundle, begin, refine
from tracker.calibrate.markings import find_markings
from tracker.calibrate.mount import LOG_HEIGHT, mount_of, mounted
from tracker.calibrate.scene_format import CalibrationTable, why_impossible
from tracker.calibrate.specimens import Specimen, carried, reconsidered, specimen_of
from tracker.calibrate.straight_edges import find_edges, sharpened
from tracker.fitting.measure import Setting
from tracker.fitting.outline import HEADING
from tracker.fitting.refit import Gaussian
from tracker.foreground.working import working_size
from tracker.geometry.camera import Camera
from tracker.shape.model import ShapeModel
from tracker.tracking.final.fit import FinalFit
from tracker.tracking.method import method_named

MOST_SPECIMENS, FEWEST_SPECIMENS = 32, 3
# Each round's doubt about the outlines in metres, and its leniency toward driving that is not straight and steady.
ROUNDS = ((0.3, 10), (0.3, 6), (0.2, 4), (0.2, 3), (0.15, 2), (0.15, 1.5), (0.1, 1), (0.1, 1), (0.06, 1), (0.06, 1))
SIZE_DOUBTS = {2: 0.15, 4: 0.08, 6: 0.03}  # by the round before which families are chosen again
TWIN_ROUND = 5  # before which mirrored marks are looked for
MOST_TURN, TIGHTEST_RADIUS_M = 0.05, 500.0  # of a way that counts as straight
STRAIGHT_SHARE = 0.35  # of the ways, on a road that does
LEAST_AGREEMENT, CHANCE_AGREEMENT = 0.54, 0.2  # the second is divided by the vehicles: a wrong camera can suit a few
UNSETTLED_SDS = 1.5
# A fit's own covariance leaves out the flaws that all its vehicles share.
OVERCONFIDENCE = 3.0
OWN_SCALE_SD = 0.09  # of one vehicle's fit, with the chance of its being put in the wrong family
USUAL_STRAIN = 0.6
MOST_WAYS = 8
SETTLED = np.array([0.1, 0.02, 0.02, 0.05, 0.04])  # a change in each part of the mount


class TrafficCalibrator:
    """`add` the vehicles that a tracker fits; then `refine`, and track again with the better one."""

    def __init__(self, camera: Camera, model: ShapeModel, road: np.ndarray) -> None:
        """`road` is the luma of the empty road, in the scene's pixels."""
        self.camera, self._model, self.road = camera, model, road
        self._mount: Gaussian | None = None
        self.specimens: list[Specimen] = []
        self._settings: dict[int, Setting] = {}
        self._bundle: Bundle | None = None

    def add(self, final: FinalFit, camera: Camera, sitting: int, drift_px: np.ndarray) -> bool:
        """Say whether it is among the best so far. Its tracker had `camera`, with the picture moved by `drift_px`.

        Vehicles with one number for their `sitting` share a sun.
        """
        working = camera.resized(working_size(camera.image_size))
        specimen = specimen_of(final, working, sitting, drift_px * np.divide(working.image_size, camera.image_size))
        if specimen:
            self.specimens = sorted([*self.specimens, specimen], key=lambda each: -each.worth)[:MOST_SPECIMENS]
            settings = self._settings | {sitting: final.setting}
            self._settings = {each.sitting: settings[each.sitting] for each in self.specimens}
        return specimen in self.specimens

    def refine(self) -> None:
        """Improve `camera`, if the vehicles so far allow."""
        if not self.specimens:
            return
        # Through a rough camera nothing fits well, and then the others must serve.
        good = [each for each in self.specimens if each.is_well_fitted]
        chosen = good if len(good) >= FEWEST_SPECIMENS else self.specimens
        bundle = begin(self.camera.resized(working_size(self.camera.image_size)), chosen, self._settings)
        for number, (doubt_m, leniency) in enumerate(ROUNDS):
            if number in SIZE_DOUBTS:
                bundle = replace(bundle, specimens=reconsidered(bundle.specimens, self._model, SIZE_DOUBTS[number]))
            if number == TWIN_ROUND:
                bundle = replace(bundle, specimens=[each.with_twins() for each in bundle.specimens])
            bundle = refine(bundle, self._settings, method_named("full").measuring, doubt_m, leniency)
        camera = bundle.camera.resized(self.camera.image_size)
        if not bundle.specimens or why_impossible(camera):
            return
        mount = Gaussian(mount_of(camera), _honest_covariance(bundle))
        straight = [each.poses for each in bundle.specimens if _is_straight(each.poses)]
        # On a bend, edges along the road would pull the camera until they seemed parallel.
        straight = straight if len(straight) >= STRAIGHT_SHARE * len(bundle.specimens) else []
        ways_px = camera.image_from_ground(np.reshape([poses[[0, -1], :2] for poses in straight], (-1, 2, 2)))
        self._mount = sharpened(mount, camera, find_edges(self.road), ways_px)
        self._bundle, self.camera = bundle, mounted(camera, self._mount.mean)

    def findings(self) -> CalibrationTable:
        """What the traffic said at the last `refine`."""
        bundle, mount, size = self._bundle, self._mount, self.camera.image_size
        count = sum(each.is_well_fitted for each in (bundle.specimens if bundle else self.specimens))
        if count < FEWEST_SPECIMENS:
            return CalibrationTable(
                vehicles=count,
                why_not=f"finding the camera takes {FEWEST_SPECIMENS} vehicles seen clearly, and there were {count}",
            )
        if bundle is None or mount is None or bundle.agreement < LEAST_AGREEMENT + CHANCE_AGREEMENT / count:
            return CalibrationTable(vehicles=count, why_not="the vehicles' outlines are too faint, or fit no camera")
        ways = [
            carried(each.poses, bundle.camera, self.camera.resized(bundle.camera.image_size))[0]
            for each in bundle.specimens
        ]
        ways = [poses for poses in ways if np.isfinite(poses).all()]
        markings = find_markings(self.road, self.camera, [way for way in ways if _is_straight(way)])
        return CalibrationTable(
            vehicles=count,
            mount=mount.mean.tolist(),
            covariance=((mount.covariance + mount.covariance.T) / 2).tolist(),
            ways=[
                np.round(self.camera.image_from_ground(way[[0, -1], :2]) / size, 4).tolist() for way in ways[:MOST_WAYS]
            ],
            **{name: np.round(pixels / size, 6).tolist() for name, pixels in markings.items()},
        )


def has_settled(tracked_with: Camera, found: Camera) -> bool:
    """Whether tracking again with the camera that was found would change little."""
    return bool((np.abs(mount_of(found) - mount_of(tracked_with)) < SETTLED).all())


def _is_straight(poses: np.ndarray) -> bool:
    length_m = float(np.linalg.norm(poses[-1, :2] - poses[0, :2]))
    return bool(np.ptp(poses[:, HEADING]) < min(MOST_TURN, length_m / TIGHTEST_RADIUS_M))


def _honest_covariance(bundle: Bundle) -> np.ndarray:
    """Wider for all but the scale, whose shared flaws the fit has allowed for; and by what it has yet to settle."""
    covariance = bundle.covariance
    view = covariance[:, :LOG_HEIGHT]
    from_view = view @ np.linalg.solve(covariance[:LOG_HEIGHT, :LOG_HEIGHT], view.T)
    # Vehicles that all come out oddly proportioned were badly outlined, or seen by a wrong camera.
    strain = max(1.0, float(np.mean((bundle.fleet[:3] / PROPORTION_SDS) ** 2)) / USUAL_STRAIN)
    wide = strain * (covariance + (OVERCONFIDENCE**2 - 1) * from_view) + UNSETTLED_SDS**2 * np.outer(
        bundle.step, bundle.step
    )
    wide[LOG_HEIGHT, LOG_HEIGHT] += OWN_SCALE_SD**2 / len(bundle.specimens)
    # Widening must not leave it vaguer than cameras are to begin with.
    prior = np.diag(USUAL_MOUNT_SD**-2.0) * (1 - OVERCONFIDENCE**-2)
    return np.linalg.inv(np.linalg.inv(wide) + prior)
