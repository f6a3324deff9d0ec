"""Which stages of the fit are in use. Each method adds one to the method before it."""

from functools import cache
from typing import NamedTuple

import numpy as np

from tracker.errors import InputError
from tracker.fitting.measure import Care
from tracker.fitting.profiles import ZHANG_FACTOR
from tracker.fitting.search import Search

# On every frame, along rays at the working size; and at the end, along normals at full size.
TRACKING = Care(40, 16, 0.05, 0.15, 0.5, 16.0, Search())
MEASURING = Care(64, 28, 0.025, 0.06, 0.35, 30.0, Search(along_normal=True, region_weight=0.3, grey_weight=0.7))


class Method(NamedTuple):
    joint: bool = False
    shadows: bool = False
    edges: bool = False
    zhang: bool = False
    all_views: bool = False

    @property
    def tracking(self) -> Care:
        return _limited(TRACKING, self)

    @property
    def measuring(self) -> Care:
        care = _limited(MEASURING, self)
        return care._replace(search=care.search._replace(zhang_factor=ZHANG_FACTOR if self.zhang else np.inf))


METHODS = {
    name: Method(*[True] * stages)
    for stages, name in enumerate(("paper", "joint", "shadows", "edges", "zhang", "full"))
}


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}; choose from {', '.join(METHODS)}.")
    return METHODS[name]


@cache
def with_rays(care: Care, rays: int) -> Care:
    return care._replace(rays=rays, shadow_rays=care.shadow_rays * rays // care.rays)


@cache
def _limited(care: Care, method: Method) -> Care:
    search = care.search._replace(edge_weight=float(method.edges), plain=not method.shadows)
    return care._replace(shadow_rays=care.shadow_rays * method.shadows, search=search)
