"""The database of named vehicles. Its file is JSON, and holds measurements that need neither model nor video."""

import hashlib
import unicodedata
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from tracker.errors import InputError
from tracker.recognise.distance import Features, distances, features_of, fused
from tracker.recognise.signatures import Fitted, Signatures, signatures_of
from tracker.recognise.surface import MEASUREMENTS
from tracker.recognise.verdict import SCALES, judge
from tracker.shape.model import ShapeModel
from tracker.tracking.final.appearance import UNSEEN_APPEARANCE
from tracker.tracking.records import Vehicle

FORMAT_VERSION = 1
LONGEST_NAME = 100

_Number = Annotated[float, Field(ge=-1e6, le=1e6)]
_Amount = Annotated[float, Field(ge=0, le=1e6)]


class Sighting(BaseModel, frozen=True):
    run: str
    vehicle_id: int
    description: str
    surface: list[_Number] = Field(min_length=MEASUREMENTS, max_length=MEASUREMENTS)
    variances: list[_Amount] = Field(min_length=MEASUREMENTS, max_length=MEASUREMENTS)
    appearance: list[_Amount] = Field(min_length=UNSEEN_APPEARANCE.size, max_length=UNSEEN_APPEARANCE.size)

    @classmethod
    def of(cls, vehicle: Fitted, run: str, vehicle_id: int, description: str) -> Self:
        surface, variances, appearance = (part.ravel().round(8).tolist() for part in signatures_of([vehicle]))
        numbers = {"surface": surface, "variances": variances, "appearance": appearance}
        return cls(run=run, vehicle_id=vehicle_id, description=description, **numbers)


class _Header(BaseModel):
    format: Literal["roadshape gallery"]
    version: int


class _File(_Header):
    vehicles: dict[str, Annotated[list[Sighting], Field(min_length=1)]]


class Identity(NamedTuple):
    name: str | None  # None for a stranger, and when it is unsure
    distance: float | None  # to the nearest in the gallery


@dataclass(frozen=True, eq=False)
class Gallery:
    """Each change gives a new gallery. Names that differ only in letter case are one name."""

    vehicles: dict[str, list[Sighting]] = field(default_factory=dict)

    def identify(self, vehicle: Fitted) -> Identity:
        if not self.vehicles:
            return Identity(None, None)
        seen = features_of(signatures_of([vehicle]))
        nearest = judge(distances(self._features, 0, len(self.vehicles), seen, 0), SCALES["full"])
        return Identity(list(self.vehicles)[nearest.place] if nearest.verdict == "same" else None, nearest.distance)

    def identify_record(self, vehicle: Vehicle, model: ShapeModel) -> Identity:
        return self.identify(Fitted.of(vehicle, model))

    def enrolled(self, name: str, sighting: Sighting) -> Self:
        return type(self)(self.vehicles | {self._free(name): [self._new(sighting)]})

    def with_sighting(self, name: str, sighting: Sighting) -> Self:
        name = self._known(name)
        return type(self)(self.vehicles | {name: [*self.vehicles[name], self._new(sighting)]})

    def renamed(self, name: str, new_name: str) -> Self:
        name, new_name = self._known(name), self.without(name)._free(new_name)
        return type(self)({new_name if each == name else each: seen for each, seen in self.vehicles.items()})

    def without(self, name: str) -> Self:
        name = self._known(name)
        return type(self)({each: seen for each, seen in self.vehicles.items() if each != name})

    def to_bytes(self) -> bytes:
        file = _File(format="roadshape gallery", version=FORMAT_VERSION, vehicles=self.vehicles)
        return file.model_dump_json().encode()

    @classmethod
    def from_bytes(cls, data: bytes, name: str = "The gallery") -> Self:
        try:
            if (version := _Header.model_validate_json(data).version) > FORMAT_VERSION:
                raise InputError(f"{name} has format {version}, from a later Roadshape. Upgrade to read it.")
            return cls(_File.model_validate_json(data).vehicles)
        except ValidationError as error:
            raise InputError(f"{name} is not a Roadshape gallery, or is damaged.") from error

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.to_bytes()).hexdigest()[:16]

    @cached_property
    def _features(self) -> Features:
        rows = [(each.surface, each.variances, each.appearance) for seen in self.vehicles.values() for each in seen]
        surfaces, variances, appearances = map(np.array, zip(*rows, strict=True))
        signatures = Signatures(surfaces, variances, appearances.reshape(-1, *UNSEEN_APPEARANCE.shape))
        owners = np.repeat(np.arange(len(self.vehicles)), [len(seen) for seen in self.vehicles.values()])
        return fused(features_of(signatures), owners)

    def _find(self, name: str) -> str | None:
        return next((each for each in self.vehicles if _tidy(each).casefold() == _tidy(name).casefold()), None)

    def _known(self, name: str) -> str:
        if (found := self._find(name)) is None:
            raise InputError(f"The gallery has no vehicle named {name!r}. `roadshape gallery list` shows its names.")
        return found

    def _free(self, name: str) -> str:
        name = _tidy(name)
        if not 0 < len(name) <= LONGEST_NAME or any(unicodedata.category(sign) in ("Cc", "Cs") for sign in name):
            raise InputError(f"A name is 1 to {LONGEST_NAME} characters of plain text.")
        if found := self._find(name):
            raise InputError(f"The gallery has {found!r} already. `roadshape gallery add` gives it another sighting.")
        return name

    def _new(self, sighting: Sighting) -> Sighting:
        for name, seen in self.vehicles.items():
            if any((each.surface, each.appearance) == (sighting.surface, sighting.appearance) for each in seen):
                raise InputError(f"That sighting is in the gallery already, as {name!r}.")
        return sighting


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()))
