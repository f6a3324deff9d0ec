"""Frames a second of two commits, in alternating rounds. The status is 1 if the newer is over 10% slower.

Each commit is unpacked into a folder of its own and run by this Python, after its kernels have been compiled.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import zipfile
from io import BytesIO
from pathlib import Path

from speed import WARM_UP, measure
from usage import ROADSHAPE, VIDEOS, usage_of

CHECKOUT = VIDEOS.parent
MOST_LOSS = 0.1


def unpack(commit: str, folder: Path) -> Path:
    archive = subprocess.run(["git", "archive", "--format=zip", commit], cwd=CHECKOUT, stdout=subprocess.PIPE)
    if archive.returncode:
        sys.exit(2)  # git has said why
    zipfile.ZipFile(BytesIO(archive.stdout)).extractall(folder)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("older", help="a commit, such as HEAD~1")
    parser.add_argument("newer", nargs="?", help="by default, the checkout as it stands")
    parser.add_argument("--video", type=Path, help="by default, the sample with its scene")
    parser.add_argument("--scene", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if not options.video:
        options.video, options.scene = VIDEOS / "sample.mp4", options.scene or VIDEOS / "sample.toml"

    with tempfile.TemporaryDirectory() as scratch:
        work, scene = Path(scratch), ["--scene", options.scene.resolve()] if options.scene else []
        command = [*ROADSHAPE, "run", options.video.resolve(), *scene, "--out"]
        trees = (
            unpack(options.older, work / "older"),
            unpack(options.newer, work / "newer") if options.newer else CHECKOUT,
        )
        places = [{"cwd": tree, "env": os.environ | {"PYTHONPATH": str(tree)}} for tree in trees]
        for place in places:
            if place["cwd"] != CHECKOUT:  # or its kernels would outlast it
                place["env"]["NUMBA_CACHE_DIR"] = str(work / "kernels")
            usage_of(WARM_UP, **place)
        rates: tuple[list[float], list[float]] = [], []
        for number in range(options.rounds):
            for side in (number % 2, 1 - number % 2):  # so that neither always goes first
                rates[side].append(measure([*command, work / f"run-{side}-{number}"], **places[side])[0])

    print(f"{'':16}{'frames/s':>10}{'slowest':>10}{'fastest':>10}")
    for name, own in zip((options.older, options.newer or "the checkout"), rates, strict=True):
        print(f"{name[:15]:16}{statistics.median(own):10.0f}{min(own):10.0f}{max(own):10.0f}")
    # Neighbours in time share the computer's other load, so their ratio is steadier than that of the medians.
    change = statistics.median(newer / older for older, newer in zip(*rates, strict=True)) - 1
    print(f"The newer is {abs(change):.1%} {'slower' if change < 0 else 'faster'}; it may be {MOST_LOSS:.0%} slower.")
    sys.exit(change < -MOST_LOSS)


if __name__ == "__main__":
    main()
