"""Logged vehicles whose identities are known."""

from contextlib import closing

import numpy as np

from tests.log.examples import CAMERA, RATE, car, start_log
from tracker.log.clock import Clock, parse_start
from tracker.recognise.signatures import Fitted
from tracker.shape.model import load_model
from tracker.tracking.final.appearance import CELLS


def painted(luma, u=128, v=128, light=1.0):
    cells = np.tile([16 + light * luma, 128 + light * (u - 128), 128 + light * (v - 128), 0.2], (CELLS + 1, 1))
    cells[-1] = 16 + light * 100, 128, 128, 1
    return cells


def sighting(who, vehicle_id=None, at_s=0.0, seen=0, **changes):
    """`who` fixes the vehicle, and `seen` the small errors of one sighting of it."""
    family, own, errors = load_model().families["car"], np.random.default_rng(who), np.random.default_rng([who, seen])
    shape = own.multivariate_normal(family.mean, family.covariance, method="cholesky")
    sds = np.append([0.002] * 3, np.full(len(shape) - 3, 0.03))
    shape += errors.normal(0, sds)
    values = {
        "size_m": np.exp(shape[:3]),
        "size_sd_m": 0.013 * np.exp(shape[:3]),
        "weights": shape[3:],
        "covariance": np.diag(sds**2),
        "appearance": painted(*own.uniform((30, 90, 90), (200, 170, 170))),
    }
    return car(vehicle_id or who, round(at_s * RATE), **values | changes)


def fitted(who, **changes):
    return Fitted.of(sighting(who, **changes), load_model())


def logged(folder, vehicles, start=None, camera=CAMERA):
    folder.mkdir()
    with closing(start_log(folder)) as writer, writer.transaction():
        writer.set({"clock": Clock(start and parse_start(start)).to_setting()})
        for vehicle in vehicles:
            writer.add_vehicle(vehicle, camera)
    return folder
