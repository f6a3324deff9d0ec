"""Light, shadows and the camera's faults: from meshes to a picture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from tracker.geometry.camera import Camera
from tracker.simulate.mesh import Mesh, join
from tracker.simulate.motion import Actor
from tracker.simulate.raster import crop, draw, project, tint_ground
from tracker.simulate.scenery import SKY, Pole, Road, Tree, empty_scene

PATCH_SOFT_M = 0.35
NIGHT_LIGHT = 0.12
GLARE_HALF_SIZE_M, GLARE_SOFT_M, GLARE_GAIN = (4.0, 1.2), 1.5, 7.0
SHAKE_HZ = np.array([[0.9, 1.3], [2.3, 1.9], [4.1, 3.7]])
WET_MIRROR, STREAK_OPACITY = 0.2, 0.3
MOST_STREAKS, LONGEST_STREAK = 500, (0.015, 0.09)  # the latter across and down, as shares of the picture's height
CLOUD_WAVELENGTH_M, CLOUD_PERIOD_S = 120.0, 14.0


@dataclass(frozen=True)
class Sun:
    azimuth_deg: float = 200.0  # towards the sun, anticlockwise from +x
    elevation_deg: float = 45.0
    strength: float = 0.4  # the share of the ground's brightness that a shadow takes away

    @property
    def direction(self) -> np.ndarray:
        azimuth, elevation = np.radians([self.azimuth_deg, self.elevation_deg])
        return np.array([np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)])


@dataclass(frozen=True)
class Conditions:
    """The default is an overcast day and a steady camera with a fast shutter."""

    sun: Sun | None = None
    patch: float = 0.55  # the share of the ground's brightness that is lost beneath a vehicle
    noise: float = 2.0  # the standard deviation of each colour channel, in grey levels
    shutter_s: float = 0.0  # the exposure, centred on the frame's time
    shake_px: float = 0.0  # the most that the picture sways along each axis
    drift_px: Sequence[tuple[float, float, float]] = ((0.0, 0.0, 0.0),)  # (time_s, right, down), linear between
    exposure: Sequence[tuple[float, float]] = ((0.0, 1.0),)  # (time_s, gain), linear between
    cloud: float = 0.0  # the share of the light that passing cloud takes away
    night: bool = False
    rain: float = 0.0  # from 0 to 1: streaks in the air, and a road that mirrors what stands on it

    def shifts_px(self, times_s: np.ndarray, seed: int) -> np.ndarray:
        """How far the picture has moved since the first frame, as (n, 2)."""
        phases = np.random.default_rng(seed).uniform(0, 2 * np.pi, SHAKE_HZ.shape)
        shifts = self.shake_px * np.sin(2 * np.pi * SHAKE_HZ * times_s[:, None, None] + phases).mean(1)
        knots_s, *drifts = np.transpose(self.drift_px)
        shifts += np.stack([np.interp(times_s, knots_s, drift) for drift in drifts], -1)
        return shifts - shifts[0]


def shifted_camera(camera: Camera, shift_px: np.ndarray) -> Camera:
    u, v = (shift_px + camera.principal_point).tolist()
    return replace(camera, principal_point=(u, v))


class Renderer:
    """Draws on a canvas with a margin all round, out of which a moving camera's picture is cut."""

    def __init__(self, camera: Camera, roads: Sequence[Road], conditions: Conditions, margin_px: int) -> None:
        self.size, self.conditions, self.margin_px = camera.image_size, conditions, margin_px
        width, height = self.size
        padded = replace(camera, image_size=(width + 2 * margin_px, height + 2 * margin_px))
        self.camera = shifted_camera(padded, np.full(2, margin_px))
        self.light = NIGHT_LIGHT if conditions.night else 1.0
        ground, self.ground_m = empty_scene(self.camera, tuple(roads))
        self.ground = cv2.convertScaleAbs(ground, alpha=self.light)
        # Each frame takes its noise from a random place in this, which is far quicker than drawing it afresh.
        noise = np.random.default_rng(0).standard_normal(2 * width * height * 3, np.float32)
        self.noise = np.rint(noise * conditions.noise).astype(np.int16)

    def scene(self, actors: Sequence[Actor], props: Sequence[Pole | Tree], time_s: float) -> np.ndarray:
        image, sun, shutter_s = self.ground.copy(), self.conditions.sun, self.conditions.shutter_s
        things: list[Actor | Pole | Tree] = [*actors, *props]
        if not things:
            return image
        moments_s = [time_s - shutter_s / 2, time_s + shutter_s / 2] if shutter_s else [time_s]
        meshes = [join([thing.mesh(moment_s) for thing in things]) for moment_s in moments_s]
        mesh, points_m = meshes[0], np.array([mesh.vertices_m for mesh in meshes])
        for actor in actors:
            self._mark_ground(image, actor, time_s)
        if rain := self.conditions.rain:
            mirrored_m = points_m * (1, 1, -1)
            draw(
                image,
                project(self.camera, mirrored_m),
                mesh.quads[:, ::-1].copy(),
                self._colours(mesh),
                WET_MIRROR * rain,
            )
        if sun:
            fallen_m = points_m - points_m[..., 2:] * (sun.direction / sun.direction[2])
            draw(image, project(self.camera, fallen_m), mesh.quads, np.zeros(3), sun.strength)
        draw(image, project(self.camera, points_m), mesh.quads, self._colours(mesh))
        return image

    def photograph(self, scene: np.ndarray, time_s: float, shift_px: np.ndarray, seed: Sequence[int]) -> np.ndarray:
        image, conditions = scene, self.conditions
        if conditions.cloud:
            phase = self.ground_m[::8, ::8].sum(-1) / CLOUD_WAVELENGTH_M - time_s / CLOUD_PERIOD_S
            light = 255 * (1 - conditions.cloud * np.sin(np.pi * phase) ** 2)
            shade = cv2.resize(cv2.merge([light.astype(np.uint8)] * 3), self.camera.image_size)
            image = cv2.multiply(image, shade, scale=1 / 255)
        if self.margin_px:
            right, down = shift_px - self.margin_px
            image = cv2.warpAffine(image, np.array([[1, 0, right], [0, 1, down]]), self.size)
        if (gain := float(np.interp(time_s, *np.transpose(conditions.exposure)))) != 1:
            image = cv2.convertScaleAbs(image, alpha=gain)
        random = np.random.default_rng(seed)
        start = random.integers(image.size)
        image = _streaked(image, conditions.rain, random) if conditions.rain else image
        return cv2.add(image, self.noise[start : start + image.size].reshape(image.shape), dtype=cv2.CV_8U)

    def _mark_ground(self, image: np.ndarray, actor: Actor, time_s: float) -> None:
        """The dark patch beneath each rigid part, and at night the pool of light ahead."""
        for mesh, pose in actor.units(time_s):
            low_m, high_m = mesh.footprint_m
            self._tint(
                image, pose, (low_m + high_m)[0] / 2, (high_m - low_m) / 2, PATCH_SOFT_M, 1 - self.conditions.patch
            )
        if self.conditions.night and actor.body.mesh.paints[:, -1].any():
            ahead_m = actor.body.size_m[0] / 2 + GLARE_HALF_SIZE_M[0] + GLARE_SOFT_M
            self._tint(image, actor.pose(time_s), ahead_m, np.array(GLARE_HALF_SIZE_M), GLARE_SOFT_M, GLARE_GAIN)

    def _tint(
        self, image: np.ndarray, pose: np.ndarray, ahead_m: float, half_m: np.ndarray, soft_m: float, gain: float
    ) -> None:
        axes = np.array([[np.cos(pose[2]), np.sin(pose[2])], [-np.sin(pose[2]), np.cos(pose[2])]])
        centre_m = pose[:2] + ahead_m * axes[0]
        pixels = self.camera.image_from_ground(centre_m + _SQUARE * (half_m + soft_m) @ axes)
        box = np.fmin.reduce(pixels), np.fmax.reduce(pixels)
        patch, ground_m = crop(image, *box)[0], crop(self.ground_m, *box)[0]
        tint_ground(patch, ground_m, np.append(centre_m, pose[2]), half_m, soft_m, gain)

    def _colours(self, mesh: Mesh) -> np.ndarray:
        corners_m = mesh.vertices_m.take(mesh.quads.T, axis=0)
        normals = _unit(np.cross(corners_m[2] - corners_m[0], corners_m[3] - corners_m[1]))
        light = 0.78 + 0.22 * normals[:, 2]
        if sun := self.conditions.sun:
            light = (1 - sun.strength) * light + sun.strength * np.clip(
                normals @ sun.direction / sun.direction[2], 0, 1.3
            )
        sight = _unit(corners_m[0] + corners_m[2] - 2 * self.camera.position_m)
        facing = np.abs(np.einsum("ij,ij->i", sight, normals))
        skyward = np.clip(0.5 + sight[:, 2] + 2 * facing * normals[:, 2], 0.2, 1)
        paint, gloss, glow = mesh.paints[:, :3], mesh.paints[:, 3], mesh.paints[:, 4]
        mirrored = gloss * skyward * (0.15 + 0.85 * (1 - facing) ** 3)
        own = np.maximum(self.light * light * (1 - mirrored), glow * self.conditions.night)
        return paint * own[:, None] + np.outer(self.light * mirrored, SKY)


_SQUARE = np.array([(x, y) for x in np.linspace(-1, 1, 7) for y in (-1, 0, 1)])


def _streaked(image: np.ndarray, rain: float, random: np.random.Generator) -> np.ndarray:
    height, width = image.shape[:2]
    tops = random.uniform((0, 0), (width, height), (int(rain * MOST_STREAKS), 1, 2))
    falls = random.uniform(0.3, 1, (len(tops), 1, 1)) * np.multiply(LONGEST_STREAK, height)
    drawn = cv2.polylines(
        image.copy(), list(np.hstack([tops, tops + falls]).astype(np.int32)), False, (235,) * 3, 1, cv2.LINE_AA
    )
    return cv2.addWeighted(drawn, STREAK_OPACITY, image, 1 - STREAK_OPACITY, 0)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-18)[:, None]
