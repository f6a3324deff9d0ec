"""The page's two timing targets: what watching costs a run, and how long a click waits on a log of 200,000 vehicles.

The server is `roadshape serve` in a process of its own, and the requests are those that the page makes, at its rates.
A browser's own drawing is not included.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import httpx
from study import repeat_hour, write_hour
from usage import ROADSHAPE, VIDEOS

MOST_COST, MOST_CLICK_S = 0.15, 0.2
WATCH_S, STATUS_S = 0.2, 0.7  # as in the page's watch.js and run.js
SORTS = ("doubt", "vehicle_id", "time_s", "class", "speed_ms", "length_m")


@contextmanager
def server(folder: Path) -> Iterator[httpx.Client]:
    command = [*ROADSHAPE, "serve", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as child:
        try:
            if not (link := re.search(r"http://\S+/", said := child.stderr.readline())):
                sys.exit(said + child.stderr.read())
            hooks = {"response": [httpx.Response.raise_for_status]}
            with httpx.Client(base_url=f"{link[0]}api", timeout=300, trust_env=False, event_hooks=hooks) as api:
                yield api
        finally:
            child.terminate()


def timed(act: Callable[[], object]) -> float:
    started_s = time.perf_counter()
    act()
    return time.perf_counter() - started_s


def run_once(api: httpx.Client, site: str, watching: bool) -> float:
    """Seconds, by the server's own clock."""
    api.post(f"{site}/run", json={"afresh": True})
    status_due_s = 0.0
    while True:
        time.sleep(WATCH_S if watching else 2.0)
        if watching:
            api.get(f"{site}/watch")
        if time.monotonic() >= status_due_s:
            status_due_s, status = time.monotonic() + STATUS_S - WATCH_S / 2, api.get(site).json()
            if status["job"]["state"] == "done":
                return status["job"]["elapsed_s"]
            if status["job"]["error"]:
                sys.exit(status["job"]["error"])
            if watching and status["run"]:
                api.get(f"{site}/totals")


def cost_of_watching(api: httpx.Client, pairs: int) -> float:
    site = "/sites/" + api.post("/sites", json={"source": "sample.mp4"}).json()["site_id"]
    run_once(api, site, True)  # loads, or compiles, the kernels
    times_s = [[run_once(api, site, watching) for watching in (False, True)] for _ in range(pairs)]
    alone_s, watched_s = map(median, zip(*times_s, strict=True))
    print(f"The sample takes {alone_s:.2f} s unwatched and {watched_s:.2f} s watched (medians of {pairs}).")
    return 1 - alone_s / watched_s


def clicks(api: httpx.Client, site: str) -> Iterator[tuple[str, Callable[[], object]]]:
    """The long log has paths and shapes only for the vehicles of its first hour, so those are the ones chosen."""

    def table(**choice: Any) -> None:
        api.get(f"{site}/vehicles", params=choice)
        api.get(f"{site}/totals")

    def correct(shown: int, method: str, path: str = "", **change: Any) -> None:
        api.request(method, f"{site}/corrections{path}", json=change)
        table()
        api.get(f"{site}/corrections")
        api.get(f"{site}/vehicles/{shown}")

    yield "Open the review", lambda: (api.get(site), table(), api.get(f"{site}/corrections"))
    for sort in SORTS:
        yield "Sort", lambda sort=sort: table(sort=sort)
    for choice in ({"vehicle_class": "van"}, {"only": "doubtful"}, {"min_speed_ms": 14}, {"vehicle_id": 77}):
        yield "Filter", lambda choice=choice: table(**choice)
    yield "Turn to the last page", lambda: table(offset=199_950)
    for number in range(1, 6):
        yield "Choose a vehicle", lambda number=number: api.get(f"{site}/vehicles/{number}")
    first = api.get(f"{site}/vehicles/10").json()
    near = [each["vehicle_id"] for each in first["nearby"]]
    crossing = {"kind": "crossing", "line": "west", "direction": "in", "time_s": 9000.0}
    yield "Correct", lambda: correct(10, "POST", kind="class", vehicle_id=10, vehicle_class="bus")
    yield "Correct", lambda: correct(min(10, near[0]), "POST", kind="join", vehicle_id=10, other_id=near[0])
    yield "Correct", lambda: correct(near[2], "POST", kind="remove", vehicle_id=near[1])
    yield "Correct", lambda: correct(-4, "POST", **crossing)
    yield "Undo", lambda: correct(10, "DELETE", "/2")
    time.sleep(2.0)
    yield "Sort, while the CSV files are rewritten", lambda: table(sort="speed_ms")
    yield "Correct, while they are rewritten", lambda: correct(10, "DELETE", "/1")


def slowest_click(api: httpx.Client) -> float:
    site = "/sites/" + api.post("/sites", json={"source": "week"}).json()["site_id"]
    print(f"Reading the log, once for each start of the server: {timed(lambda: api.get(f'{site}/totals')):.1f} s")
    slowest_s: dict[str, float] = {}
    for name, click in clicks(api, site):
        slowest_s[name] = max(slowest_s.get(name, 0.0), timed(click))
    print(f"| Click, on {api.get(f'{site}/totals').json()['vehicles']:,} vehicles | Slowest, ms |\n|---|---|")
    print(*(f"| {name} | {1000 * seconds:.0f} |" for name, seconds in slowest_s.items()), sep="\n")
    return max(slowest_s.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=3, help="of runs, unwatched and watched; 0 for none")
    pairs, cost = parser.parse_args().pairs, 0.0
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name in ("sample.mp4", "sample.toml"):
            shutil.copy(VIDEOS / name, folder)
        with server(folder) as api:
            if pairs:
                cost = cost_of_watching(api, pairs)
                print(f"Watching costs {cost:.1%} of the speed; the target is under {MOST_COST:.0%}.\n")
            (folder / "week").mkdir()
            write_hour(folder / "hour.sqlite")
            repeat_hour(folder / "hour.sqlite", folder / "week" / "log.sqlite", weeks=1)
            click_s = slowest_click(api)
            print(f"The slowest takes {1000 * click_s:.0f} ms; the target is under {1000 * MOST_CLICK_S:.0f}.")
    sys.exit(cost >= MOST_COST or click_s >= MOST_CLICK_S)


if __name__ == "__main__":
    main()
