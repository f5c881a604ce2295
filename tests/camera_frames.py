"""What the tests' cameras send: frames that tell their own number, and the ways to encode them."""

import struct
from fractions import Fraction

import av
import numpy as np

BITS = 10


def numbered(count, width=160, height=64):
    """Grey images that show their index as stripes, which survive compression."""
    bits = np.arange(count)[:, None] >> (np.arange(width) * BITS // width) & 1
    return list(np.repeat((40 + 170 * bits).astype(np.uint8)[:, None], height, axis=1))


def number(image):
    """The index that `numbered` drew."""
    row = image[len(image) // 2].reshape(image.shape[1], -1)[:, 0]
    return sum(int(row[(2 * bit + 1) * len(row) // (2 * BITS)] > 125) << bit for bit in range(BITS))


def encoder(codec, image, rate=25, **options):
    """An encoder that gives each packet at once, unless `options` say otherwise."""
    context = av.CodecContext.create(codec, "w")
    context.height, context.width = image.shape[:2]
    context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
    context.time_base, context.framerate, context.thread_count = Fraction(1, rate), Fraction(rate), 1
    context.options = ({"qmax": "3"} if codec == "mjpeg" else h264_options(rate)) | options
    return context


def h264_options(key_interval):
    return {"preset": "ultrafast", "tune": "zerolatency", "crf": "18", "g": str(key_interval)}


def picture(image, pts=None):
    frame = av.VideoFrame.from_ndarray(image, "gray" if image.ndim == 2 else "bgr24")
    frame.pts = pts
    return frame


def jpegs(images):
    context = encoder("mjpeg", images[0])
    return [bytes(context.encode(picture(image, index))[0]) for index, image in enumerate(images)]


def with_thumbnail(jpeg, thumbnail):
    """`jpeg`, with a whole other one in an Exif segment."""
    exif = b"Exif\0\0II*\0\x08\0\0\0" + bytes(6) + thumbnail
    return jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:]


def mjpeg(style, frames):
    """A whole HTTP reply in one of the `STYLES`, piece by piece."""
    head = b"HTTP/1.1 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=frame\r\n"
    head = b"HTTP/1.0 200 OK\r\nContent-Type: image/jpeg\r\n" if style == "bare" else head
    head += b"Transfer-Encoding: chunked\r\n" * (style == "esp32") + b"\r\n"
    yield head.replace(b"\r", b"") if style == "no returns" else head
    for frame in frames:
        for piece in STYLES[style](frame):
            yield b"%x\r\n%s\r\n" % (len(piece), piece) if style == "esp32" else piece


def _part(frame, boundary=b"--frame", off=0):
    return b"%s\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % (boundary, len(frame) + off)


STYLES = {
    "plain": lambda frame: [_part(frame) + frame + b"\r\n"],
    "esp32": lambda frame: [_part(frame, b"")[2:], frame, b"\r\n--frame\r\n"],
    "line first": lambda frame: [b"\r\n" + _part(frame) + frame],
    "no dashes": lambda frame: [_part(frame, b"frame") + frame + b"\r\n"],
    "no length": lambda frame: [b"--frame\r\nContent-Type: image/jpeg\r\n\r\n" + frame + b"\r\n"],
    "wrong length": lambda frame: [_part(frame, off=-7) + frame + bytes(9)],
    "no returns": lambda frame: [_part(frame).replace(b"\r", b"") + frame + b"\n"],
    "thumbnail": lambda frame: [b"--frame\r\n\r\n" + with_thumbnail(frame, *jpegs(numbered(1, 32, 16)))],
    "bare": lambda frame: [frame],
}
