"""What a command costs: time on the clock, processor time and memory."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

VIDEOS = Path(__file__).resolve().parents[1] / "videos"
ROADSHAPE = [sys.executable, "-m", "tracker.cli"]
SAMPLE_EVERY_S = 0.05

Command = list[str | Path]


class Usage(NamedTuple):
    seconds: float
    processor_s: float
    peak_mb: float
    output: str


def usage_of(command: Command, **options: Any) -> Usage:
    """Processor time and memory are sampled, over its children too. A command that fails ends the benchmark."""
    started_s, peak, used_s = time.perf_counter(), 0, {}
    with tempfile.TemporaryFile("w+") as output:
        child = psutil.Popen(command, stdout=output, stderr=subprocess.STDOUT, **options)
        while child.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [child, *child.children(recursive=True)]
                peak = max(peak, sum(part.memory_info().rss for part in family))
                used_s |= {part.pid: sum(part.cpu_times()[:2]) for part in family}
            with suppress(psutil.TimeoutExpired):
                child.wait(SAMPLE_EVERY_S)
        seconds = time.perf_counter() - started_s
        output.seek(0)
        text = output.read()
    if child.returncode:
        sys.exit(text)
    return Usage(seconds, sum(used_s.values()), peak / 1e6, text)
