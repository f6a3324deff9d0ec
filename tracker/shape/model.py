"""The shape model: one point distribution model for each family of vehicles, and its file.

A vehicle's `shape` is the logarithms of its length, width and height in metres, then its weights.
"""

import hashlib
import io
import zipfile
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Self

import numpy as np

from tracker.errors import InputError
from tracker.shape.mesh import FINE, Detail, Mesh, mesh_of, vertices
from tracker.shape.pdm import PointModel, ellipsoid_radius, modes_holding
from tracker.shape.spline import CONTROL_POINTS

FORMAT_VERSION = 1
MAX_MODEL_BYTES = 64_000_000
MAIN_SHARE = 0.95  # of the variance, held by the modes that are fitted on every frame

_STYLE_FIELDS = ("classes", "styles", "shares", "means", "covariances")


@dataclass(frozen=True, eq=False)
class Family:
    """Bodies that blend into one another. Each of its styles is a Gaussian over `shape`."""

    name: str
    points: PointModel
    classes: np.ndarray
    styles: np.ndarray
    shares: np.ndarray  # of all traffic
    means: np.ndarray
    covariances: np.ndarray
    _meshes: dict[tuple[Detail, int], Mesh] = field(default_factory=dict, repr=False)

    @property
    def axles(self) -> int:
        return (len(self.points.mean) - CONTROL_POINTS) // 2

    @cached_property
    def main_modes(self) -> int:
        return modes_holding(self.points.shares, MAIN_SHARE)

    @cached_property
    def share(self) -> float:
        return float(self.shares.sum())

    @cached_property
    def mean(self) -> np.ndarray:
        return self.shares @ self.means / self.share

    @cached_property
    def covariance(self) -> np.ndarray:
        apart = self.means - self.mean
        return np.tensordot(self.shares / self.share, self.covariances + apart[:, :, None] * apart[:, None], 1)

    def mesh(self, detail: Detail, modes: int) -> Mesh:
        if (detail, modes) not in self._meshes:
            stacked = vertices(np.array([self.points.mean, *self.points.modes[:modes]]), detail).swapaxes(1, 2)
            self._meshes[detail, modes] = mesh_of(stacked[0], stacked[1:], self.axles, detail, ellipsoid_radius(modes))
        return self._meshes[detail, modes]


@dataclass(frozen=True, eq=False)
class ShapeModel:
    families: dict[str, Family]

    def mesh(
        self, family: str, size_m: np.ndarray, weights: np.ndarray, detail: Detail = FINE
    ) -> tuple[np.ndarray, np.ndarray]:
        """Vertices in the vehicle's own axes, exactly `size_m` across, and quads."""
        mesh = self.families[family].mesh(detail, len(weights))
        unit = (mesh.mean + np.tensordot(weights, mesh.modes, 1)).T
        return align(unit, unit)[0] * size_m, mesh.faces

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(b"".join(array.tobytes() for array in self._arrays().values())).hexdigest()[:16]

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        np.savez_compressed(file, allow_pickle=False, **self._arrays())
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes, name: str = "The model") -> Self:
        try:
            if sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MAX_MODEL_BYTES:
                raise InputError(f"{name} unpacks to over {MAX_MODEL_BYTES // 10**6} MB, the limit for a model.")
            arrays = np.load(io.BytesIO(data), allow_pickle=False)
            if (version := int(arrays["format_version"])) != FORMAT_VERSION:
                raise InputError(f"{name} has format {version}; this Roadshape reads {FORMAT_VERSION}. Upgrade it.")
            return cls({str(family): _read_family(arrays, str(family)) for family in arrays["families"]})
        except (zipfile.BadZipFile, KeyError, ValueError, TypeError, IndexError, EOFError) as error:
            raise InputError(f"{name} is not a Roadshape shape model, or is damaged.") from error

    def _arrays(self) -> dict[str, np.ndarray]:
        arrays = {"format_version": np.array(FORMAT_VERSION), "families": np.array(list(self.families))}
        for name, family in self.families.items():
            arrays |= {f"{name}/points/{key}": value for key, value in vars(family.points).items()}
            arrays |= {f"{name}/{key}": getattr(family, key) for key in _STYLE_FIELDS}
        return arrays


def align(points: np.ndarray, surface: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`points`, moved and scaled so that `surface` fills a unit box on the ground [11-13], and the size taken out."""
    low, high = surface.min(0), surface.max(0)
    size = np.array([high[0] - low[0], high[1] - low[1], high[2]])
    return (points - (low + high) / 2 * [1, 1, 0]) / size, size


def load_model(path: Path | None = None) -> ShapeModel:
    """The model in a file, or the shipped one."""
    if path is None:
        return _shipped_model()
    try:
        with Path(path).open("rb") as file:
            return ShapeModel.from_bytes(file.read(MAX_MODEL_BYTES), str(path))
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}.") from error


@cache
def _shipped_model() -> ShapeModel:
    in_wheel = Path(__file__).with_name("vehicles.npz")
    return load_model(in_wheel if in_wheel.exists() else Path(__file__).parents[2] / "models" / "vehicles.npz")


def _read_family(arrays: np.lib.npyio.NpzFile, name: str) -> Family:
    points = PointModel(*(arrays[f"{name}/points/{key}"].astype(float) for key in ("mean", "modes", "shares")))
    classes, styles, shares, means, covariances = (arrays[f"{name}/{key}"] for key in _STYLE_FIELDS)
    count, width = len(classes), 3 + len(points.shares)
    wheel_points = len(points.mean) - CONTROL_POINTS
    found = (points.modes.shape, styles.shape, shares.shape, means.shape, covariances.shape)
    wanted = ((width - 3, len(points.mean), 3), (count,), (count,), (count, width), (count, width, width))
    finite = all(np.isfinite(array).all() for array in (points.mean, points.modes, shares, means, covariances))
    if found != wanted or wheel_points < 0 or wheel_points % 2 or not finite:
        raise ValueError("The arrays do not fit together.")
    np.linalg.cholesky(covariances)  # raises a ValueError unless they are covariances
    return Family(name, points, classes, styles, shares, means, covariances)
