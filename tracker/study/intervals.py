"""Counting intervals that begin on the round times of the site's clock, through midnight and both clock changes."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from tracker.errors import InputError
from tracker.log.clock import Clock
from tracker.study.spans import Spans

if TYPE_CHECKING:
    import pandas as pd

MINUTE_S, QUARTER_S, HOUR_S, DAY_S = 60, 900, 3600, 86400
MAX_TICKS = 3_000_000  # over five years of minutes
FULLY_OBSERVED = 0.99  # a few lost frames do not spoil an interval


def local_times(clock: Clock, time_s: ArrayLike) -> "pd.DatetimeIndex":
    import pandas as pd  # slow to load and large, and a run needs it only for --dates, --weekdays and --hours

    unix_ms = np.rint((np.asarray(time_s, float) + clock.epoch_s) * 1000).astype("datetime64[ms]")
    return pd.DatetimeIndex(unix_ms, tz="UTC").tz_convert(clock.tzinfo)


def wall_seconds(clock: Clock, time_s: ArrayLike) -> np.ndarray:
    """What the site's clock shows, as seconds since it showed 1970; it repeats itself when the clocks go back."""
    return local_times(clock, time_s).tz_localize(None).to_numpy().astype("datetime64[s]").astype(np.int64)


def ticks(clock: Clock, first_s: float, last_s: float, step_s: int) -> np.ndarray:
    """Whole steps of Unix time, on the log's axis, from `first_s` or before to after `last_s`."""
    first, last = (math.floor((time_s + clock.epoch_s) / step_s) for time_s in (first_s, last_s))
    if last - first > MAX_TICKS:
        raise InputError(f"The log spans {(last_s - first_s) / DAY_S:.0f} days, too long to study. Check its clock.")
    return np.arange(first, last + 2) * step_s - clock.epoch_s


@dataclass(frozen=True)
class Intervals:
    start_s: np.ndarray
    end_s: np.ndarray
    observed: np.ndarray  # the share of each

    def __len__(self) -> int:
        return len(self.start_s)

    def count(self, time_s: ArrayLike) -> np.ndarray:
        return np.bincount(self.index(time_s), minlength=len(self))

    def index(self, time_s: ArrayLike) -> np.ndarray:
        return np.maximum(self.start_s.searchsorted(np.asarray(time_s), "right") - 1, 0)


def make_intervals(clock: Clock, length_s: int, extent: Spans, observed: Spans) -> Intervals:
    """Every interval that meets `extent`. `length_s` divides a day."""
    if not extent.total_s:
        return Intervals(*np.zeros((3, 0)))
    # Every zone is a whole number of quarters from UTC, so these ticks include all of its round times.
    margin_s = length_s + 2 * HOUR_S
    times_s = ticks(clock, extent.edges_s[0] - margin_s, extent.edges_s[-1] + margin_s, math.gcd(length_s, QUARTER_S))
    wall_s = wall_seconds(clock, times_s)
    entered = np.diff(wall_s // length_s) > 0  # also where the clocks jump over an interval's start
    repeated = (wall_s[1:] % length_s == 0) & (length_s <= HOUR_S)
    edges_s = times_s[1:][entered | repeated]
    wanted = extent.seconds_between(edges_s[:-1], edges_s[1:]) > 0
    start_s, end_s = edges_s[:-1][wanted], edges_s[1:][wanted]
    return Intervals(start_s, end_s, observed.seconds_between(start_s, end_s) / (end_s - start_s))
