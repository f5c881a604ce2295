"""Kills, freezes and restarts the broker and the camera under a runner."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from typing import Any

from benchmarks.soak.rig import CAMERAS, Runner, visits
from tests.brokers import Broker
from tests.programs import wait_for

CYCLES = 50
FAULTS = [("kill", "restart"), ("freeze", "thaw"), ("freeze", "restart")]


def _cycle(runner: Runner, camera: Any, broker: Any, subscriber: Any, rng: random.Random) -> tuple[float, float]:
    """Seconds from the camera's return to a new result, and from the broker's to the last event that it missed."""
    (camera_fault, camera_cure), (broker_fault, broker_cure) = rng.choice(FAULTS), rng.choice(FAULTS)
    getattr(broker, broker_fault)()
    before = len(runner.events())
    wait_for(lambda: len(runner.events()) > before, 60)  # So each outage has an event to lose.
    getattr(camera, camera_fault)()
    time.sleep(rng.uniform(0.5, 12))  # Both shorter and longer than the time-outs.
    getattr(camera, camera_cure)()
    camera_back, known = time.time(), len(runner.lines)
    owed = len(runner.events())
    getattr(broker, broker_cure)()
    broker_back = time.monotonic()
    wait_for(lambda: len(subscriber.events()) >= owed, 60)
    delivery = time.monotonic() - broker_back

    def fresh(line: dict[str, Any]) -> bool:
        return datetime.fromisoformat(line["timestamp"]).timestamp() > camera_back

    first = wait_for(lambda: next(filter(fresh, runner.lines[known:]), None), 60)
    return first["read_at"] - camera_back, delivery


def _soak(kind: str, data: Path, folder: Path) -> str:
    rng = random.Random(kind)
    with CAMERAS[kind](folder, visits(data, (320, 240))) as camera, Broker(folder) as broker:
        subscriber = broker.subscribe()
        with Runner(folder, camera.url, "--mqtt", broker.url, "--log", folder / "fps.jsonl") as runner:
            wait_for(subscriber.events, 120)
            delays = [_cycle(runner, camera, broker, subscriber, rng)]
            early = runner.usage()
            delays += [_cycle(runner, camera, broker, subscriber, rng) for _ in range(CYCLES - 1)]
            late = runner.usage()
        subscriber.catch_up()
    made, heard = (
        [(each["time"], each["label"], each["state"]) for each in side.events()] for side in (runner, subscriber)
    )
    results, deliveries = zip(*delays, strict=True)
    return (
        f"{kind}, {CYCLES} cycles: results resume within {max(results):.1f} s, events within {max(deliveries):.1f} s; "
        f"{len(set(made) - set(heard))} of {len(made)} events lost, {'in' if heard == made else 'NOT in'} order\n"
        f"  after the first: {early}; after the last: {late}"
    )


def measure(data: Path, folder: Path) -> None:
    with ThreadPoolExecutor(len(CAMERAS)) as pool:
        for report in pool.map(lambda kind: _soak(kind, data, folder / kind), CAMERAS):
            print(report, flush=True)
