"""Frames a second and peak memory of `roadshape run`, beside bare decoding and any peers, in alternating rounds.

Rates leave out imports and compiling; Roadshape's covers everything from looking ahead to the finished log.
"""

import argparse
import re
import shutil
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from usage import ROADSHAPE, VIDEOS, Command, usage_of

WARM_UP = [sys.executable, "-c", "from tracker.tracking.tracker import warm_up; warm_up()"]
DECODE = """
import av, sys, time
with av.open(sys.argv[1]) as video:
    video.streams.video[0].thread_type, start = "AUTO", time.perf_counter()
    print(sum(1 for _ in video.decode(video=0)) / (time.perf_counter() - start))
"""


def measure(command: Command, **options: Any) -> tuple[float, float]:
    """The rate that a command prints, and its peak of memory in MB."""
    *_, peak_mb, text = usage_of(command, **options)
    rates = re.findall(r"(\d+) frames a second", text) or re.findall(r"^[\d.]+$", text, re.MULTILINE)
    return float(rates[-1]), peak_mb


def contenders(options: argparse.Namespace, work: Path) -> dict[str, Command]:
    video = Path(shutil.copy(options.video, work / f"video{options.video.suffix}"))
    given = ["--scene", shutil.copy(options.scene, work / "scene.toml")] if options.scene else []
    given += ["--detector", options.detector] if options.detector else []
    commands: dict[str, Command] = {
        "roadshape": [*ROADSHAPE, "run", video, *given, "--out", work / "run", "--overwrite"],
        "decoding alone": [sys.executable, "-c", DECODE, video],
    }
    for peer in options.peers if options.reference else ():
        commands[peer] = [options.python, options.reference / "eval" / "peers.py", peer, work, work / peer]
    return commands


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, nargs="?", help="by default, the sample with its scene")
    parser.add_argument("--scene", type=Path)
    parser.add_argument("--detector", type=Path, help="an ONNX model for Roadshape to run with")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--reference", type=Path, help="a folder of reference scenes that has eval/peers.py")
    parser.add_argument("--python", default=sys.executable, help="a Python that has the peers' requirements")
    parser.add_argument("--peers", nargs="+", default=["mog2", "yolox"])
    options = parser.parse_args()
    if not options.video:
        options.video, options.scene = VIDEOS / "sample.mp4", options.scene or VIDEOS / "sample.toml"

    usage_of(WARM_UP)
    with tempfile.TemporaryDirectory() as work:
        commands = contenders(options, Path(work))
        rounds = [{name: measure(command) for name, command in commands.items()} for _ in range(options.rounds)]
    print(f"{'':16}{'frames/s':>10}{'slowest':>10}{'fastest':>10}{'peak MB':>10}")
    for name in commands:
        rates, peaks = zip(*(results[name] for results in rounds), strict=True)
        print(f"{name:16}{statistics.median(rates):10.0f}{min(rates):10.0f}{max(rates):10.0f}{max(peaks):10.0f}")


if __name__ == "__main__":
    main()
