"""How long `roadshape --help` takes, and `roadshape run` to its first frame. The status is 1 if either is too slow."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from speed import WARM_UP
from usage import ROADSHAPE, VIDEOS, Command, usage_of

MOST_HELP_S, MOST_FIRST_FRAME_S = 0.3, 2.5
# The real command, which ends once its first frame has been tracked.
FIRST_FRAME = """
import os
from contextlib import nullcontext

from tracker.cli import progress
from tracker.cli.main import main

progress.showing_progress = lambda: nullcontext(lambda stage, *_: stage == "Tracking" and os._exit(0))
main()
raise SystemExit("No frame was tracked.")
"""


def is_quick(name: str, commands: list[Command], most_s: float) -> bool:
    seconds, processor_s, peak_mb, _ = zip(*map(usage_of, commands), strict=True)
    middle_s = statistics.median(seconds)
    print(f"| {name} | {middle_s:.2f} | {most_s} | {statistics.median(processor_s):.2f} | {max(peak_mb):.0f} |")
    return middle_s < most_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, nargs="?", default=VIDEOS / "sample.mp4")
    parser.add_argument("--scene", type=Path, default=VIDEOS / "sample.toml", help="one with a camera")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    usage_of(WARM_UP)
    print("| Medians | Seconds | Target | Processor seconds | Peak MB |\n" + "|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        run = [sys.executable, "-c", FIRST_FRAME, "run", options.video, "--scene", options.scene, "--out"]
        helps = is_quick("`--help`", [[*ROADSHAPE, "--help"]] * options.rounds, MOST_HELP_S)
        runs = [[*run, Path(scratch, str(number))] for number in range(options.rounds)]
        starts = is_quick("To the first frame", runs, MOST_FIRST_FRAME_S)
    sys.exit(not (helps and starts))


if __name__ == "__main__":
    main()
