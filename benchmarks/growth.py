"""How cost grows with the traffic and with the length of a recording. The status is 1 if it grows faster than they do.

A long recording is a short one played over and over.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import av
from speed import WARM_UP
from usage import ROADSHAPE, usage_of

import tracker
from tracker.simulate.motion import Actor
from tracker.simulate.sample import scene_text
from tracker.simulate.scenes import random_traffic, roadside_camera
from tracker.simulate.simulation import Simulation
from tracker.tracking.tracker import warm_up

FILM_S, PER_MINUTE, FACTOR = 40.0, 80.0, 10
SHORT_S, LONG_S = 300.0, 3600.0
MOST_MB, MOST_GROWTH = 600.0, 1.05


def film(path: Path, actors: list[Actor]) -> tuple[Path, Path]:
    road = Simulation(roadside_camera((640, 360)), actors, FILM_S, 15)
    path.with_suffix(".toml").write_text(scene_text(road))
    return road.write(path), path.with_suffix(".toml")


def repeated(video: Path, length_s: float, out: Path) -> Path:
    with av.open(video) as source, av.open(out, "w") as target:
        stream = source.streams.video[0]
        copy = target.add_stream_from_template(stream)
        for number in range(round(length_s / float(stream.duration * stream.time_base))):
            source.seek(0)
            for packet in source.demux(stream):
                if packet.size:
                    packet.pts, packet.dts = (at + number * stream.duration for at in (packet.pts, packet.dts))
                    packet.stream = copy
                    target.mux(packet)
    return out


def processor_s(name: str, video: Path, scene: Path, work: Path) -> float:
    started_s = time.process_time()
    vehicles = tracker.run(video, scene, work / "run", overwrite=True).vehicles
    used_s = time.process_time() - started_s
    print(f"| {name} | {vehicles} | {used_s:.2f} |", flush=True)
    return used_s


def time_keeps_pace(work: Path) -> bool:
    actors = random_traffic(FILM_S, 3, PER_MINUTE)
    few, many = film(work / "few.mp4", actors[FACTOR - 1 :: FACTOR]), film(work / "many.mp4", actors)
    long = repeated(many[0], FACTOR * FILM_S, work / "long.mp4"), many[1]
    warm_up()
    print("| Recording | Vehicles | Processor seconds |\n|---|---|---|")
    few_s, many_s, long_s = (
        processor_s(name, *given, work) for name, given in (("Light", few), ("Busy", many), ("Busy and long", long))
    )
    print(f"{FACTOR} times the traffic costs {many_s / few_s:.1f} times as much; the length, {long_s / many_s:.1f}.")
    return max(many_s / few_s, long_s / many_s) <= FACTOR


def memory_holds(video: Path, scene: Path, work: Path) -> bool:
    usage_of(WARM_UP)
    peaks_mb = []
    for length_s in (SHORT_S, LONG_S):
        run = ["run", repeated(video, length_s, work / "long.mp4"), "--scene", scene, "--out", work / "run"]
        peaks_mb.append(usage_of([*ROADSHAPE, *run, "--overwrite"]).peak_mb)
        print(f"{length_s / 60:.0f} minutes peak at {peaks_mb[-1]:.0f} MB", flush=True)
    return peaks_mb[1] < min(MOST_MB, MOST_GROWTH * peaks_mb[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--video", type=Path, help="an MP4 file: compare the memory of five minutes and of an hour")
    parser.add_argument("--scene", type=Path)
    options = parser.parse_args()
    if bool(options.video) != bool(options.scene):
        parser.error("--video and --scene go together")
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        sys.exit(not (memory_holds(options.video, options.scene, work) if options.video else time_keeps_pace(work)))


if __name__ == "__main__":
    main()
