"""Times every feature through the command, the library and the page, on a small and a large input.

The command's time includes starting Python, which the library and the page do only once. A feature's first use on a
computer compiles its own inner loops, so run this twice after an install or an edit.
"""

import argparse
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import httpx
from inputs import SIZES, make_inputs
from page import server, timed
from usage import ROADSHAPE, usage_of

import tracker
from tracker.pipeline.calibration import calibrate
from tracker.pipeline.gallery_file import change_gallery, logged_sighting
from tracker.pipeline.site_check import check_site
from tracker.study.export import FORMATS

OUT = Path("out")
POLL_S = 0.1
WITH_PATHS = ("mot", "ind", "ottrk", "obj", "glb")  # the long log leaves out full paths and shapes


class Feature(NamedTuple):
    name: str
    command: str
    library: Callable[[], object]
    page: tuple[str, str, str] | None = None  # the site's source, then the request's method and path


def features() -> Iterator[Feature]:
    road, run = "road.mp4 --scene road.toml", partial(tracker.run, "road.mp4", "road.toml", OUT / "run")
    yield Feature("run", f"run {road} --out out/run", run, ("road.mp4", "POST", "run"))
    for extra in ("tracks", "masks", "video", "pictures"):
        yield Feature(f"run --{extra}", f"run {road} --out out/run --{extra}", partial(run, **{extra: True}))
    gallery = partial(run, gallery="gallery.json")
    yield Feature("run --gallery", f"run {road} --out out/run --gallery gallery.json", gallery)
    yield Feature("batch", "batch jobs.toml --out out", partial(tracker.run_batch, "jobs.toml", OUT))
    check = partial(check_site, [Path("road.mp4")], OUT / "site.png", scene=Path("road.toml"))
    yield Feature("check", f"check {road} --out out/site.png", check)
    words, find = "calibrate road.mp4 --out out/scene.toml", partial(calibrate, [Path("road.mp4")], OUT / "scene.toml")
    yield Feature("calibrate", words, find, ("road.mp4", "POST", "calibrate"))
    yield Feature("calibrate --points", f"{words} --points points.csv", partial(find, points=Path("points.csv")))
    learn = partial(tracker.learn_model, "yard.mp4", OUT / "model.npz", "yard.toml")
    yield Feature("learn", "learn yard.mp4 --scene yard.toml --out out/model.npz", learn)
    yield Feature("match", "match north south", partial(tracker.match, "north", "south"))
    yield Feature("gallery enrol", "gallery enrol out/gallery.json new north 1", enrol)
    yield Feature("recount", "recount hour", partial(tracker.recount, "hour"))
    yield Feature("report", "report study --out out/report.html", report, ("study", "GET", "report"))
    for name in FORMATS:
        yield export(name, "hour" if name in WITH_PATHS else "study")
    for name in ("csv", "parquet"):
        yield export(name, "hour", tracks=True)


def enrol() -> None:
    change_gallery(OUT / "gallery.json", lambda gallery: gallery.enrolled("new", logged_sighting("north", 1)))


def report() -> None:
    tracker.write_report(tracker.Study.of("study"), OUT / "report.html")


def export(name: str, run: str, tracks: bool = False) -> Feature:
    flag, call = " --tracks" * tracks, partial(tracker.export, run, name, OUT / name, tracks=tracks)
    request = run, "GET", f"exports/{name}?tracks={tracks}"
    return Feature(f"export {name}{flag}", f"export {run} --format {name} --out out/{name}{flag}", call, request)


def afresh(act: Callable[..., Any], *arguments: object) -> Any:
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    shutil.copy("gallery.json", OUT)
    return act(*arguments)


def on_page(api: httpx.Client, source: str, method: str, path: str) -> None:
    site = "/sites/" + api.post("/sites", json={"source": source}).json()["site_id"]
    if api.request(method, f"{site}/{path}", json={"afresh": True} if path == "run" else None).status_code == 202:
        while (job := api.get(site).json()["job"])["state"] == "running":
            time.sleep(POLL_S)
        if job["error"]:
            sys.exit(job["error"])


def time_features(chosen: list[Feature], folder: Path, options: argparse.Namespace) -> None:
    shutil.rmtree(folder / "runs", ignore_errors=True)  # the page's sites
    with chdir(folder), nullcontext() if options.commands_only else server(folder) as api:
        for name, command, library, page in chosen:
            seconds, processor_s, peak_mb, _ = afresh(usage_of, [*ROADSHAPE, *command.split()])
            library_s = "" if options.commands_only else f"{afresh(timed, library):.2f}"
            page_s = f"{timed(partial(on_page, api, *page)):.2f}" if page and api else ""
            figures = f"{seconds:.1f} | {processor_s:.1f} | {peak_mb:.0f} | {library_s} | {page_s}"
            print(f"| `{name}` | {folder.name} | {figures} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for the features' names")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--keep", type=Path, help="a folder for the inputs, which take some minutes to make")
    parser.add_argument("--commands-only", action="store_true", help="leave out the library and the page")
    options = parser.parse_args()
    chosen = [feature for feature in features() if re.search(options.only, feature.name)]
    with tempfile.TemporaryDirectory() as scratch:
        folders = [make_inputs((options.keep or Path(scratch)).resolve(), size) for size in options.sizes]
        print("| Feature | Input | Command, s | Processor, s | Peak MB | Library, s | Page, s |\n" + "|---" * 7 + "|")
        for folder in folders:
            time_features(chosen, folder, options)


if __name__ == "__main__":
    main()
