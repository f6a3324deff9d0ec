"""Choose the tracked vehicles that were seen well enough, and recover their surfaces."""

from typing import NamedTuple

import numpy as np

from tracker.fitting.search import SEEN
from tracker.geometry.camera import Camera
from tracker.learn.recover import recover
from tracker.shape.mesh import FINE, vertices
from tracker.shape.model import ShapeModel
from tracker.shape.spline import CONTROL_POINTS
from tracker.tracking.final.fit import FinalFit, best_views
from tracker.tracking.method import method_named
from tracker.tracking.track import Track

MOST_VIEWS, FEWEST_VIEWS = 32, 6
LEAST_SEEN = 0.8  # of the outline, for a view to count as whole
LEAST_LENGTH_PX = 80.0
LEAST_TURN_DEG = 50.0
LEAST_AGREEMENT = 0.6
FAMILIAR_SDS, RECOVERED_SIZE_SD = 3.0, 0.03
# These blend into one another. With a lorry among them, a linear model would make shapes that no vehicle has.
LIGHT, LIGHT_FAMILIES = "light", ("car", "van", "pickup")

HIDDEN = "hidden or cut off by the picture's edge"
SMALL = f"under {LEAST_LENGTH_PX:.0f} pixels long"
ONE_SIDED = f"seen over less than {LEAST_TURN_DEG:.0f} degrees"
UNCLEAR = "no clear outline"


class Example(NamedTuple):
    """One vehicle to train on."""

    shape: np.ndarray  # a shape vector, in metres
    family: str
    vehicle_class: str
    style: str
    origin: str = ""  # where it came from, in words
    is_filmed: bool = False

    @property
    def size_m(self) -> np.ndarray:
        return np.ptp(vertices(self.shape, FINE), axis=0)

    def is_familiar(self, model: ShapeModel) -> bool:
        """Whether it is of a size that is usual for some style of the model."""
        for family in model.families.values():
            apart = family.means[:, :3] - np.log(self.size_m)
            precisions = np.linalg.inv(family.covariances[:, :3, :3] + RECOVERED_SIZE_SD**2 * np.eye(3))
            if np.einsum("si,sij,sj->s", apart, precisions, apart).min() < FAMILIAR_SDS**2:
                return True
        return False


def example_of(track: Track, final: FinalFit, camera: Camera) -> Example | str:
    """The vehicle's own surface, or why it cannot be had."""
    fitted = final.family.points.shape(final.shape.mean[3:]) * np.exp(final.shape.mean[:3])
    size_m = np.exp(final.shape.mean[:3])
    whole = final.fit.poses[final.fit.found[..., SEEN].mean(1) > LEAST_SEEN]
    if fault := _fault_in_views(whole, size_m[0], camera):
        return fault
    close_ups = best_views(track.close_ups, MOST_VIEWS)
    times_s = np.array([close_up.time_s for close_up in close_ups])
    headings = np.interp(times_s, [moment.time_s for moment in track.moments], final.headings)
    recovered = recover(
        [close_up.view for close_up in close_ups],
        np.column_stack([final.path.position_m(times_s), headings]),
        size_m,
        fitted[[CONTROL_POINTS, CONTROL_POINTS + 1, -2, -1]],
        final.setting._replace(sun=final.fit.sun.mean),
        method_named("full").measuring,
    )
    if not (recovered.agreement >= LEAST_AGREEMENT and np.isfinite(recovered.shape).all()):
        return UNCLEAR
    family, vehicle_class, style = max(final.chances, key=final.chances.__getitem__)
    return Example(recovered.shape, LIGHT if family in LIGHT_FAMILIES else family, vehicle_class, style, is_filmed=True)


def _fault_in_views(poses: np.ndarray, length_m: float, camera: Camera) -> str:
    if not len(poses):
        return HIDDEN
    sight = (poses[:, :2] - camera.position_m[:2]) @ [1, 1j]
    if camera.focal_px * length_m / np.hypot(np.abs(sight).min(), camera.position_m[2]) < LEAST_LENGTH_PX:
        return SMALL
    if len(poses) < FEWEST_VIEWS:
        return HIDDEN
    # By symmetry, a view from the left says the same as one from the right.
    bearings_deg = np.abs(np.angle(sight * np.exp(-1j * poses[:, 2]), deg=True))
    return ONE_SIDED if np.ptp(bearings_deg) < LEAST_TURN_DEG else ""
