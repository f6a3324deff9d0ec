"""The trials of live cameras, on rendered traffic and real servers on loopback.

The soak takes a quarter of an hour, and each of the others under two minutes.

Needs mediamtx and mosquitto on the PATH, and the development dependencies.
"""

import argparse
import json
import random
import sqlite3
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import av
import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import tracker
from tests.live.loops import EVERY_S, RATE, write_loop
from tests.live.servers import Broker, CameraServer, Command, Listener, Player, missing, wait_for
from tests.live.unpaced import run_unpaced
from tracker.pipeline.relay import MOST_BREAK_S
from tracker.study.spans import observed_time
from tracker.tracking.tracker import warm_up
from tracker.video.recording import Recording

START_S = 60  # the most that a run may take to begin tracking


def accuracy(work: Path, options: argparse.Namespace) -> None:
    """Crossings and speeds against the file's, and the delay from leaving the picture to the broker's message."""
    simulation = write_loop(work, (640, 360), vehicles=6)
    length_s = simulation.duration_s
    tracker.run(_three_laps(work), work / "site.toml", work / "file")
    of_file = [
        row for row in tracker.read_table(work / "file", "crossings") if length_s <= row["time_s"] < 2 * length_s
    ]
    truths = replace(simulation, duration_s=2 * length_s).truth[6:12]
    with CameraServer(work) as server, Broker(work) as broker, Listener(broker) as heard:  # noqa: SIM117
        with Player(work / "loop.mp4", server) as player, _run(server, work, "out", "--mqtt", broker.url) as run:
            from_s = run.wait_to_say("Tracking.", START_S) - player.zero_unix_s + EVERY_S
            time.sleep(options.seconds + 3 * EVERY_S)
            events = [(at_s, json.loads(text)["after"]) for at_s, topic, text in heard.messages if "/events" in topic]
    live = [
        (datetime.fromisoformat(crossing["utc_time"]).timestamp() - player.zero_unix_s, crossing, at_s)
        for at_s, record in events
        for crossing in record["crossings"]
    ]
    errors, delays_s, expected = [], [], 0
    for lap_s in np.arange(0, from_s + options.seconds, length_s):
        for row in of_file:
            phase_s = row["time_s"] - length_s
            if from_s <= lap_s + phase_s < from_s + options.seconds:
                expected += 1
                left_s = lap_s + truths[int(phase_s / EVERY_S)].frames[-1] / RATE
                for time_s, crossing, at_s in live:
                    if abs(time_s - lap_s - phase_s) < 0.3 and crossing["direction"] == row["direction"]:
                        errors.append(abs(crossing["speed_kmh"] / row["speed_kmh"] - 1))
                        delays_s.append(at_s - player.zero_unix_s - left_s)
    found = sum(from_s <= time_s < from_s + options.seconds for time_s, *_ in live)
    print(f"Crossings: {len(errors)} of the file's {expected} (target 97%); {found} logged in all")
    print(f"Speed against the file: mean {np.mean(errors):.2%}, worst {max(errors):.2%} (target 1%)")
    print(f"From leaving to MQTT: median {np.median(delays_s):.2f} s, worst {max(delays_s):.2f} s (target 1.5 s)")


def outages(work: Path, _: argparse.Namespace) -> None:
    """The time from a server's return to tracking."""
    write_loop(work)
    with CameraServer(work) as server, Player(work / "loop.mp4", server), _run(server, work, "out") as run:
        trials = [
            ("Killed for 3 s", server.kill, 3, server.start),
            ("Frozen for 8 s", lambda: server.process.suspend(), 8, lambda: server.process.resume()),
            (f"Killed for {MOST_BREAK_S + 5:.0f} s, so warming up again", server.kill, MOST_BREAK_S + 5, server.start),
        ]
        run.wait_to_say("Tracking.", START_S)
        for number, (name, take_away, away_s, bring_back) in enumerate(trials, 2):
            time.sleep(3)
            lost_s = time.time()
            take_away()
            time.sleep(away_s)
            back_s = time.time()
            bring_back()
            took_s = run.wait_to_say("Tracking.", START_S, number) - back_s
            time.sleep(0.5)
            with tracker.Log(work / "out") as log:
                span = lost_s - log.clock.epoch_s, back_s - log.clock.epoch_s
                logged_s = log.value("SELECT sum(max(min(end_s, ?2) - max(start_s, ?1), 0)) FROM gaps", *span)
            print(f"{name}: tracking after {took_s:.1f} s (target 10 s); {logged_s:.1f} s of it logged as a gap")
    with tracker.Log(work / "out") as log:
        observed_s, frames = observed_time(log).total_s, log.value("SELECT sum(frames) FROM sources")
    print(f"The log has {observed_s:.1f} s as observed, and its tracked frames make {frames / RATE:.1f} s")


def kills(work: Path, options: argparse.Namespace) -> None:
    """Kill runs at random moments, starting up included. Three logs take turns, to save time."""
    write_loop(work)

    def kill_repeatedly(lane: int) -> tuple[int, int, int, int]:
        chance, out, announced, damaged, lost = random.Random(lane), work / f"out{lane}", [], 0, set()
        for number in range(lane, options.kills, 3):
            with _run(server, work, out.name, "--json", "--mqtt", broker.url, "--name", out.name) as run:
                if number % 4:  # the others die while they start
                    run.wait_to_say("Tracking.", START_S)
                time.sleep(chance.uniform(0.5, 7))
            announced += [record["vehicle_id"] for record in run.records()]
            told = {*announced, *(each["vehicle_id"] for each in heard.vehicles() if each["camera"] == out.name)}
            logged = set()
            if (out / "log.sqlite").exists():
                with closing(sqlite3.connect(out / "log.sqlite")) as database:
                    damaged += database.execute("PRAGMA integrity_check").fetchall() != [("ok",)]
                with tracker.Log(out) as log:
                    logged = {each.vehicle.vehicle_id for each in log.vehicles()}
            lost |= told - logged
        return damaged, len(announced), len(lost), len(announced) - len(set(announced))

    with CameraServer(work) as server, Broker(work) as broker, Listener(broker) as heard:  # noqa: SIM117
        with Player(work / "loop.mp4", server), ThreadPoolExecutor(3) as lanes:
            damaged, announced, lost, reused = np.sum(list(lanes.map(kill_repeatedly, range(3))), axis=0)
    print(f"{options.kills} kills: {damaged} damaged logs; of {announced} announced, {lost} lost, {reused} ids reused")


def soak(work: Path, options: argparse.Namespace) -> None:
    """Memory and time per frame over many vehicles, unpaced."""
    process, marks, every = psutil.Process(), [], max(options.vehicles // 20, 1)
    counted, frames, yardstick_s = 0, 0, 0.0

    def on_frame(number: int) -> None:
        nonlocal frames
        frames = number

    def on_vehicle(_: object) -> None:
        nonlocal counted, yardstick_s
        counted, yardstick_s = counted + 1, yardstick_s + _yardstick_s()
        if counted % every == 0:
            marks.append((counted, frames, time.process_time(), yardstick_s, process.memory_info().rss / 1e6))

    write_loop(work, (320, 180))
    traffic = {"scene": work / "site.toml", "pictures_of": list(Recording(work / "loop.mp4").frames())}
    count = (options.vehicles + 4) * round(EVERY_S * RATE)
    run_unpaced(work / "out", count, on_frame=on_frame, on_vehicle=on_vehicle, **traffic)
    vehicles, frame, cpu_s, yardsticks_s, memory_mb = np.array(marks).T
    per_frame_ms = 1000 * np.diff(cpu_s - yardsticks_s) / np.diff(frame)
    early, late = np.median(per_frame_ms[:5]), np.median(per_frame_ms[-5:])
    fair = per_frame_ms / np.diff(yardsticks_s)
    print(f"From {vehicles[0]:.0f} to {vehicles[-1]:.0f} vehicles (target: within 10%); {counted} logged in all")
    print(f"CPU time a frame: {early:.3f} ms in the first quarter, {late:.3f} ms in the last ({late / early - 1:+.1%})")
    print(f"Against a fixed job timed alongside: {np.median(fair[-5:]) / np.median(fair[:5]) - 1:+.1%}")
    print(f"Memory: {memory_mb[0]:.0f} MB to {memory_mb[-1]:.0f} MB ({memory_mb[-1] / memory_mb[0] - 1:+.1%})")


def _yardstick_s() -> float:
    """The CPU time of a fixed job, which shows how much other work on the machine is slowing this one."""
    start_s = time.thread_time()
    for _ in range(40):
        np.linalg.inv(np.eye(8) + 1).sum()
    return time.thread_time() - start_s


def cameras(work: Path, options: argparse.Namespace) -> None:
    """Frames shed by many cameras of 720p at 15 frames a second, each with 30 vehicles a minute."""
    write_loop(work, (1280, 720))
    with CameraServer(work) as server, Broker(work) as broker, Listener(broker) as heard:
        names = [f"camera{number}" for number in range(options.cameras)]
        shared = f"scene = 'site.toml'\nsource = '{server.url()}'\nmqtt = '{broker.url}'\n"
        (work / "cameras.toml").write_text(shared + "".join(f"[[camera]]\nname = '{name}'\n" for name in names))
        with Player(work / "loop.mp4", server), Command("watch", work / "cameras.toml") as watch:
            wait_for(lambda: all(f"{name}: Tracking." in watch.text for name in names), 2 * START_S, "every camera")
            children = watch.process.children()
            cpu_s = -sum(sum(child.cpu_times()[:2]) for child in children)
            time.sleep(options.seconds)
            cpu_s += sum(sum(child.cpu_times()[:2]) for child in children)
            memory_mb = sum(child.memory_full_info().uss for child in children) / 1e6
            watch.end()
        health = [json.loads(heard.texts(f"/{name}/stats")[-1]) for name in names]
    frames, shed, vehicles = (sum(each[key] for each in health) for key in ("frames", "frames_shed", "vehicles"))
    print(f"{len(names)} cameras: {frames} frames tracked, {shed} shed (target 0), {vehicles} vehicles")
    print(f"They kept {cpu_s / options.seconds:.2f} cores busy, in {memory_mb:.0f} MB of their own")


def _run(server: CameraServer, work: Path, out: str, *more: str) -> Command:
    return Command("run", server.url(), "--scene", work / "site.toml", "--out", work / out, *more)


def _three_laps(work: Path) -> Path:
    with av.open(str(work / "loop.mp4")) as source, av.open(str(work / "laps.mp4"), "w") as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        packets = [(bytes(packet), packet.is_keyframe) for packet in source.demux() if packet.size]
        time_base = source.streams.video[0].time_base
        for number, (data, is_key) in enumerate(3 * packets):
            packet = av.Packet(data)
            packet.stream, packet.time_base, packet.is_keyframe = stream, time_base, is_key
            packet.pts = packet.dts = round(number / RATE / time_base)
            output.mux(packet)
    return work / "laps.mp4"


def main() -> None:
    trials = {trial.__name__: trial for trial in (accuracy, outages, kills, soak, cameras)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="*", help=f"any of {', '.join(trials)}; by default, all")
    parser.add_argument("--seconds", type=float, default=50, help="of watching, in accuracy and cameras")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--cameras", type=int, default=8)
    parser.add_argument("--vehicles", type=int, default=20_000)
    options = parser.parse_args()
    if unknown := set(options.trials) - trials.keys():
        parser.error(f"there is no trial named {min(unknown)}")
    if options.trials != ["soak"] and (absent := missing("mediamtx", "mosquitto")):
        parser.error(f"not on the PATH: {', '.join(absent)}")
    warm_up()
    for name in options.trials or trials:
        print(f"== {name}", flush=True)
        with tempfile.TemporaryDirectory() as work:
            trials[name](Path(work), options)


if __name__ == "__main__":
    main()
