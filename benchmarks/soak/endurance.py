"""A million frames, eleven hours of H.264, through a named pipe with every task and output on, and with outages.

In each round, the scene stays empty until the runner dozes, someone walks through a zone and over a line, and someone
waves. Between stretches of rounds, the camera is away; during each, the broker is.
"""

import os
import time
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from itertools import count
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

import av
import numpy as np

from benchmarks.soak.rig import RATE, WAVE, Runner, last_record
from kinegrove import read_frames
from tests.brokers import Broker
from tests.camera_frames import encoder, picture
from tests.programs import free_port, wait_for

FRAMES, WARM_UP = 1_000_000, 50_000
ROUNDS, WITHOUT_BROKER = 20, range(8, 12)  # In a stretch.
AHEAD = 0.6  # Seconds of video by which the camera may lead the results, so that no frame is dropped.
WALK = "weizmann/walk/moshe_walk.avi"
SHAPES = "--zone", "middle=60,0,120,0,120,144,60,144", "--line", "gate=90,144,90,0"


def _packets(images: list[Any]) -> list[bytes]:
    """Filled up to whole seconds, each of which starts with a key frame."""
    context, images = encoder("libx264", images[0], sc_threshold="0"), images + images[-1:] * (-len(images) % RATE)
    return [bytes(context.encode(picture(image, number))[0]) for number, image in enumerate(images)]


def _stretch(pipe: Path, runner: Runner, packets: list[bytes]) -> Iterator[int]:
    """Sends one connection's video, and yields the number of each round before it."""
    with av.open(str(pipe), "w", format="mpegts", container_options={"flush_packets": "1"}) as container:
        stream, numbers, origin = container.add_stream("h264", RATE, width=180, height=144), count(), None
        for turn in range(ROUNDS):
            yield turn
            for data in packets:
                packet = av.Packet(data)
                packet.stream, packet.time_base = stream, Fraction(1, RATE)
                packet.pts = packet.dts = number = next(numbers)
                container.mux(packet)
                if origin is None and number == 2 * RATE:
                    time.sleep(1)  # The runner has then told of these, which shows where its clock stands.
                    origin = runner.time - 2
                while origin is not None and number / RATE > runner.time - origin + AHEAD:
                    time.sleep(0.002)


def measure(data: Path, folder: Path) -> None:
    walk, wave = ([each.image for each in read_frames(data / name)] for name in (WALK, WAVE))
    wall = np.median(walk, axis=0).astype(np.uint8)
    packets = _packets([wall] * 35 * RATE + walk + [wall] * 15 + wave + [wall])
    log, metrics, fetch = folder / "fps.jsonl", free_port(), build_opener(ProxyHandler({})).open
    outputs = "--log", log, "--metrics", metrics, "--clips", folder / "clips", "--keep-mb", 50
    os.mkfifo(pipe := folder / "camera")
    with Broker(folder) as broker:
        subscriber, early, rounds = broker.subscribe("kinegrove/+/events"), None, 0
        flags = "--live", "--tasks", "action,detector,pose", "--mqtt", broker.url, *SHAPES, *outputs
        with Runner(folder, pipe, *flags, events_only=True) as runner:
            while not early or rounds * len(packets) - early[0] < FRAMES:
                for turn in _stretch(pipe, runner, packets):
                    if turn == WITHOUT_BROKER.start:
                        broker.kill()
                    elif turn == WITHOUT_BROKER.stop:
                        broker.restart()
                rounds += ROUNDS
                fetch(f"http://127.0.0.1:{metrics}/metrics").read()
                time.sleep(1)
                frames, usage = rounds * len(packets), runner.usage()
                print(
                    f"At frame {frames:,}, of which {last_record(log)['frames']:,} were worked on: {usage}.", flush=True
                )
                early = early or ((frames, usage) if frames >= WARM_UP else None)
            wait_for(lambda: len(subscriber.events()) >= len(runner.lines), 60)
        subscriber.catch_up()
    made, heard = ([_name(each) for each in lines] for lines in (runner.lines, subscriber.events()))
    starts = Counter(
        (each["type"], each.get("zone") or each.get("line") or each["label"])
        for each in runner.lines
        if each.get("state") != "end"
    )
    megabytes = sum(path.stat().st_size / path.stat().st_nlink for path in (folder / "clips").iterdir()) / 2**20
    print(f"{rounds} rounds, and {rounds // ROUNDS} outages of each kind, gave {dict(starts)}.")
    print(f"{len(set(made) - set(heard))} of {len(made)} lines were lost, {'in' if heard == made else 'NOT in'} order.")
    print(f"Memory grew by {usage.megabytes - early[1].megabytes:.1f} MB. Clips hold {megabytes:.0f} MB.", flush=True)


def _name(line: dict[str, Any]) -> tuple[Any, ...]:
    return tuple(line.get(key) for key in ("type", "time", "tracker_id", "label", "state", "zone", "line"))
