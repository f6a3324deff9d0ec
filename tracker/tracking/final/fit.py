"""When a vehicle has left: choose its family, then fit one shape and one path to all its views."""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, compress
from statistics import fmean

import numpy as np

from tracker.fitting.measure import Setting, in_light
from tracker.fitting.outline import LOG_SIZE
from tracker.fitting.refit import Gaussian, Refit, refit
from tracker.shape.mesh import FINE
from tracker.shape.model import Family, ShapeModel
from tracker.tracking.body import SMALL_BULK
from tracker.tracking.final.course import Course
from tracker.tracking.final.identify import TEMPER, by_style, prior_of, speed_odds, style_odds
from tracker.tracking.final.smoothing import SmoothPath
from tracker.tracking.method import Method, with_rays
from tracker.tracking.track import CloseUp, Track

CHOOSING_VIEWS, PLACING_VIEWS, ALL_VIEWS = 4, 10, 16
ROUGH_RAYS = 40  # for every round but the last
FIRST_DOUBTS_M, RIVAL_DOUBTS_M = (0.25, 0.07), (0.15, 0.07)  # they end alike, so that their fits can be compared
CLEAR_QUALITY = 35.0  # with no better view, a pixel is so large that the last round finds each pose by itself
SIZE_SLACK = 0.3  # the worse a fit is, the less the size that it found rules other families out
RIVAL_SDS = 2.8
HEADING_SD = 0.02


@dataclass(frozen=True)
class FinalFit:
    family: Family
    shape: Gaussian
    chances: dict[tuple[str, str, str], float]  # by family, class and style
    path: SmoothPath
    headings: np.ndarray  # at each of the track's moments
    close_ups: list[CloseUp]  # those that gave the shape
    fit: Refit
    setting: Setting  # the light and the edges, as known at the time

    @property
    def is_small(self) -> bool:
        return bool(self.shape.mean[:3].sum() < SMALL_BULK)


class FinalFitter:
    def __init__(self, model: ShapeModel, method: Method, setting: Setting, sun_covariance: np.ndarray) -> None:
        self._model, self._method, self._setting = model, method, setting
        self._sun = Gaussian(setting.sun, sun_covariance)

    def fit(self, track: Track) -> FinalFit:
        course = Course(track, self._setting.lens)
        few = best_views(track.close_ups, CHOOSING_VIEWS if self._method.all_views else 1)
        trials = self._try_families(track, course, few) if self._method.edges else self._as_tracked(course, few)
        points = TEMPER * fmean(fit.points for fit in trials.values())
        odds = {
            family: style_odds(family, fit.shape) + _other_odds(family, track) + points * fit.likeness
            for family, fit in trials.items()
        }
        totals = {family: np.logaddexp.reduce(logs) for family, logs in odds.items()}
        family = max(totals, key=totals.__getitem__)
        fit, close_ups = trials[family], few
        shape = fit.shape
        if self._method.edges:
            course.recentre(few, fit.poses)
        if self._method.all_views:
            close_ups, fit, styles, shape = self._fit_all_views(family, course, track.close_ups, fit.shape.mean)
            # The few views settle the family; all of them settle the style within it.
            styles = styles + _other_odds(family, track)
            odds[family] = styles - np.logaddexp.reduce(styles) + totals[family]
        names = [(each.name, str(c), str(s)) for each in odds for c, s in zip(each.classes, each.styles, strict=True)]
        logs = np.concatenate(list(odds.values()))
        chances = dict(zip(names, np.exp(logs - np.logaddexp.reduce(logs)).tolist(), strict=True))
        return FinalFit(family, shape, chances, course.path, course.headings, close_ups, fit, self._setting)

    def _fit_all_views(
        self, family: Family, course: Course, close_ups: list[CloseUp], start: np.ndarray
    ) -> tuple[list[CloseUp], Refit, np.ndarray, Gaussian]:
        if max(close_up.quality for close_up in close_ups) > CLEAR_QUALITY:
            chosen = best_views(close_ups, PLACING_VIEWS)
            fit = self._fit(family, course, chosen, start, (0.12,))
            course.follow(chosen, fit.poses, fit.pose_information)
            start = fit.shape.mean
        chosen = best_views(close_ups, ALL_VIEWS)
        fit = self._fit(family, course, chosen, start, (0.05,), is_last=True)
        styles, shape = by_style(family, fit.shape)
        course.follow(chosen, fit.poses + fit.pose_by_shape @ (shape.mean - fit.shape.mean), fit.pose_information)
        return chosen, fit, styles, shape

    def _as_tracked(self, course: Course, close_ups: list[CloseUp]) -> dict[Family, Refit]:
        """The shape that the frame-by-frame fit had at the best view, unchanged."""
        family, tracked = close_ups[0].family, close_ups[0].shape
        start = np.pad(tracked, (0, len(family.mean)))[: len(family.mean)]
        fit = self._fit(family, course, close_ups, start, (0.1,), is_last=True)
        return {family: replace(fit, shape=Gaussian(start, fit.shape.covariance))}

    def _try_families(self, track: Track, course: Course, close_ups: list[CloseUp]) -> dict[Family, Refit]:
        """Fit the tracked family, then each other that the size found could belong to."""
        # A track goes astray as it is lost, so what it was in most of its good views counts for more than its last.
        worth = Counter[Family]()
        for close_up in track.close_ups:
            worth[close_up.family] += round(close_up.quality)
        usual = worth.most_common(1)[0][0]
        best = best_views([close_up for close_up in track.close_ups if close_up.family is usual], 1)[0]
        sizes = {track.body.family: track.parameters[LOG_SIZE : LOG_SIZE + 3], best.family: best.shape[:3]}
        trials = {
            family: self._fit(family, course, close_ups, _sized(family, size), FIRST_DOUBTS_M)
            for family, size in sizes.items()
        }
        first = max(trials, key=lambda family: trials[family].likeness)
        found = trials[first].shape
        course.recentre(close_ups, trials[first].poses)
        doubt = found.covariance[:3, :3] + (0.03 + SIZE_SLACK * max(0.8 - trials[first].agreement, 0)) ** 2 * np.eye(3)
        families, means, covariances = _sizes_of(self._model)
        apart = means - found.mean[:3]
        distances = (apart * np.linalg.solve(covariances + doubt, apart[..., None])[..., 0]).sum(1)
        for family in compress(families, distances < RIVAL_SDS**2):
            if family not in trials:
                trials[family] = self._fit(family, course, close_ups, _sized(family, found.mean[:3]), RIVAL_DOUBTS_M)
        return trials

    def _fit(
        self,
        family: Family,
        course: Course,
        close_ups: list[CloseUp],
        start: np.ndarray,
        doubts_m: tuple[float, ...],
        is_last: bool = False,
    ) -> Refit:
        mesh, views = family.mesh(FINE, len(start) - 3), [close_up.view for close_up in close_ups]
        prior, sun = prior_of(family), self._sun
        poses, care = course.poses(close_ups), self._method.measuring
        care = care if is_last or not self._method.all_views else with_rays(care, ROUGH_RAYS)
        return refit(
            mesh,
            views,
            poses,
            HEADING_SD,
            start,
            prior,
            sun,
            self._setting,
            in_light(care, sun.mean),
            doubts_m,
        )


def _other_odds(family: Family, track: Track) -> np.ndarray:
    """What its speed and any detector say of each style."""
    speeds_ms = sorted(abs(moment.speed_ms) for moment in track.moments)
    return speed_odds(family, speeds_ms[int(0.9 * (len(speeds_ms) - 1))]) + track.testimony.odds(family)


def _sized(family: Family, log_size: np.ndarray) -> np.ndarray:
    """The family's likeliest shape of about this size."""
    return family.mean + _shape_by_size(family) @ (log_size - family.mean[:3])


@lru_cache(maxsize=64)
def _shape_by_size(family: Family) -> np.ndarray:
    return family.covariance[:, :3] @ np.linalg.inv(family.covariance[:3, :3] + 0.05**2 * np.eye(3))


@lru_cache(maxsize=8)
def _sizes_of(model: ShapeModel) -> tuple[list[Family], np.ndarray, np.ndarray]:
    families = list(model.families.values())
    return families, np.array([f.mean[:3] for f in families]), np.array([f.covariance[:3, :3] for f in families])


def best_views(close_ups: list[CloseUp], count: int) -> list[CloseUp]:
    """Views spread along the way, more of them where they are good."""
    if len(close_ups) <= count:
        return close_ups
    if count == 1:
        return [max(close_ups, key=lambda close_up: close_up.quality)]
    totals = list(accumulate(close_up.quality**2 + 1e-9 for close_up in close_ups))
    places = (bisect_left(totals, totals[-1] * (k + 0.5) / count) for k in range(count))
    return [close_ups[k] for k in dict.fromkeys(places)]
