"""`roadshape match`."""

import csv
import sys
from collections import Counter
from functools import partial
from pathlib import Path
from statistics import median
from typing import Annotated, Literal

from typer import Argument, Option

from tracker.errors import InputError
from tracker.loading import loading

Measure = Literal["full", "shape", "paper", "paper-root"]


def match(
    run_a: Annotated[Path, Argument(metavar="DIR_A", help="A run's folder.")],
    run_b: Annotated[Path | None, Argument(metavar="[DIR_B]", help="With none, print all pairs of DIR_A.")] = None,
    shape_only: Annotated[bool, Option("--shape-only", help="Leave out colour and appearance.")] = False,
    measure: Annotated[Measure, Option(help="'paper' and 'paper-root' are Shen and Hogg's.")] = "full",
    false_match_rate: Annotated[
        float | None, Option(help="The share of strangers that may be called the same. By default 0.04.")
    ] = None,
    min_travel: Annotated[float | None, Option(metavar="SECONDS", help="The least time from A to B.")] = None,
    max_travel: Annotated[float | None, Option(metavar="SECONDS", help="The most. By default 1800.")] = None,
) -> None:
    """Find each vehicle of run B among those of run A, and print CSV."""
    with loading():
        from tracker.pipeline import matching
        from tracker.recognise.verdict import FALSE_MATCH_RATE

    measure = "shape" if shape_only and measure == "full" else measure
    writer, announce = csv.writer(sys.stdout, lineterminator="\n"), partial(print, file=sys.stderr)
    if run_b is None:
        if (false_match_rate, min_travel, max_travel) != (None, None, None):
            raise InputError("--false-match-rate, --min-travel and --max-travel are for matching two runs.")
        ids, table = matching.distance_table(run_a, measure=measure, announce=announce)
        writer.writerow(["vehicle_id", *ids])
        writer.writerows([number, *map("{:.3f}".format, row.tolist())] for number, row in zip(ids, table, strict=True))
        return
    rate = FALSE_MATCH_RATE if false_match_rate is None else false_match_rate
    limits = {"false_match_rate": rate, "min_travel_s": min_travel, "max_travel_s": max_travel}
    matches = matching.match(run_a, run_b, measure=measure, announce=announce, **limits)  # type: ignore[arg-type]
    writer.writerow(matching.Match._fields)
    for a, b, distance, verdict, chance, travel_s in matches:
        writer.writerow([a, b, f"{distance:.4f}", verdict, f"{chance:.4f}", travel_s and f"{travel_s:.1f}"])
    counts = Counter(each.verdict for each in matches)
    verdicts = ", ".join(f"{counts[verdict]} {verdict}" for verdict in ("same", "unsure", "different"))
    announce(f"{verdicts}, at a false-match rate of {100 * rate:g}% on simulated traffic.")
    if times_s := [each.travel_time_s for each in matches if each.verdict == "same" and each.travel_time_s is not None]:
        announce(f"Median travel time: {median(map(abs, times_s)):.1f} s.")
