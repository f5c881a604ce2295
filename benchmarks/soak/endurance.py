"""A million frames, eleven hours of video, through a live pipe with every output on."""

import time
from itertools import count
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import av

from benchmarks.soak.rig import RATE, Runner, last_record, visits
from tests.brokers import Broker
from tests.programs import free_port

FRAMES, WARM_UP = 1_000_000, 20_000  # Of those that are worked on.
FEED_RATE = 2500
SIZE = 160, 120


def measure(clip: Path, folder: Path) -> None:
    pictures = [av.VideoFrame.from_ndarray(image, "bgr24").reformat(format="yuv420p") for image in visits(clip, SIZE)]
    log, metrics, preview, fetch = folder / "fps.jsonl", free_port(), free_port(), build_opener(ProxyHandler({})).open
    outputs = "-o", folder / "results.jsonl", "--log", log, "--metrics", metrics, "--preview", preview
    with (
        Broker(folder) as broker,
        Runner(folder, "-", "--live", "--tasks", "action,pose", "--mqtt", broker.url, *outputs) as runner,
        av.open(runner.process.stdin, "w", format="matroska") as pipe,
    ):
        stream = pipe.add_stream("rawvideo", rate=RATE, width=SIZE[0], height=SIZE[1])
        assert isinstance(stream, av.VideoStream)
        early = None
        for batch in count():
            due = time.monotonic() + RATE / FEED_RATE
            for number in range(batch * RATE, (batch + 1) * RATE):
                picture = pictures[number % len(pictures)]
                picture.pts = number
                pipe.mux(stream.encode(picture))
            time.sleep(max(due - time.monotonic(), 0))
            if batch % 200 or not (frames := last_record(log)["frames"]):
                continue
            for address in (f"{metrics}/metrics", f"{preview}/"):
                fetch(f"http://127.0.0.1:{address}").read()
            if early is None and frames >= WARM_UP:
                early = frames, runner.usage()
            if early and frames - early[0] >= FRAMES:
                print(f"At frame {early[0]:,}: {early[1]}. At frame {frames:,}: {runner.usage()}.")
                break
    sizes = [path.stat().st_size / 2**20 for path in folder.glob("results*")]
    print(f"  {len(sizes)} results files hold {sum(sizes):.0f} MB.", flush=True)
