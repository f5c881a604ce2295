"""Writes the videos that tests read."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np


def write_video(
    path, images, rate=25, *, codec="libx264", pix_fmt="yuv420p", times=None, options=None, prepare=None, format=None
):
    """Encode uint8 images, BGR (H, W, 3) or grey (H, W), in the container that `format` or the suffix names.

    `times` are seconds, in place of even steps at `rate`. `options` go to the encoder. `prepare(container,
    stream)` may change either before the first frame is written. Returns `path`.
    """
    images = list(images)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    quality = {"crf": "12", "preset": "veryfast"} if codec == "libx264" else {"qmax": "3"}
    with av.open(f"file:{path}", "w", format=format) as container:
        stream = container.add_stream(codec, rate=rate, options=quality | (options or {}))
        stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
        stream.codec_context.pix_fmt = pix_fmt
        encoder = stream.codec_context
        encoder.thread_count = 1
        encoder.time_base = tick = 1 / Fraction(rate) if times is None else Fraction(1, 1000)
        if prepare:
            prepare(container, stream)
        for index, image in enumerate(images):
            picture = av.VideoFrame.from_ndarray(image, "gray" if image.ndim == 2 else "bgr24")
            full_range = pix_fmt.startswith(("yuvj", "gray")) or encoder.color_range == 2
            picture = picture.reformat(
                format=pix_fmt,
                dst_colorspace="itu709" if encoder.colorspace == 1 else "itu601",
                dst_color_range="JPEG" if full_range else "MPEG",
                threads=1,
            )
            picture.pts, picture.time_base = index if times is None else round(times[index] / tick), tick
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))
    return path


def with_sound(path, video, seconds, lead=0.0):
    """A copy of `video` behind `seconds` of silence, which is the first stream and starts `lead` seconds earlier."""
    with av.open(path, "w") as out, av.open(video) as source:
        sound = out.add_stream("mp2" if Path(path).suffix == ".ts" else "pcm_s16le", rate=32000, layout="mono")
        picture = out.add_stream_from_template(source.streams.video[0])
        for number in range(round(10 * seconds)):
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 3200), np.int16), "s16", "mono")
            silence.sample_rate, silence.pts, silence.time_base = 32000, 3200 * number, Fraction(1, 32000)
            out.mux(sound.encode(silence))
        out.mux(sound.encode(None))
        for packet in filter(lambda packet: packet.size, source.demux()):
            shift = round(lead / packet.time_base)
            packet.pts, packet.dts = (None if stamp is None else stamp + shift for stamp in (packet.pts, packet.dts))
            packet.stream = picture
            out.mux(packet)
    return path
