"""USB cameras, through Video4Linux."""

import errno
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import av
from av.container import InputContainer

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.sources.links import ONE_PACKET, SILENCE, Arrival, Link, Packet, Trouble
from kinegrove.firmware_runner.video.decoder import open_container

DEVICES = Path("/dev")
VGA = (640, 480)


class UsbCamera(Link):
    """`source` is a number or a device's path. The driver picks the nearest size that it has to `size`."""

    silent = f"no picture has come for {SILENCE:g} s. Check the camera's cable and power supply."

    def __init__(self, source: str, size: tuple[int, int] | None) -> None:
        if sys.platform != "linux":
            raise InputError(f"{source}: USB cameras are read only on Linux. Pipe the camera's video to `- --live`.")
        super().__init__(str(DEVICES / f"video{int(source)}") if source.isdecimal() else source)
        self._size = size or VGA

    def read(self) -> Iterator[Arrival]:
        try:
            container = self._open()
        except av.FFmpegError as error:
            raise Trouble(_explain(error), curable=False) from None
        with container, suppress(av.FFmpegError):
            yield from self.watch(container)
        raise Trouble("it stopped sending. Check the camera's cable and power supply.")

    def _open(self) -> InputContainer:
        width, height = self._size
        options = {**ONE_PACKET, "protocol_whitelist": "file", "video_size": f"{width}x{height}"}
        # Plain frames cost no decoding, but above VGA, USB 2 carries only a few of them a second.
        if width * height > VGA[0] * VGA[1]:
            with suppress(av.ArgumentError):
                return open_container(self.name, format="v4l2", options={**options, "input_format": "mjpeg"})
        return open_container(self.name, format="v4l2", options=options)

    def own(self, packet: Packet) -> Packet:
        # The original is one of the driver's few buffers, which is unmapped when the device is closed.
        copy: Packet = av.Packet(packet.size)
        copy.update(packet)  # type: ignore[arg-type]
        copy.pts, copy.dts, copy.is_keyframe = packet.pts, packet.dts, packet.is_keyframe
        return copy


def _explain(error: av.FFmpegError) -> str:
    found = sorted((str(path) for path in DEVICES.glob("video*")), key=lambda name: (len(name), name))
    others = f"Try one of {', '.join(found)}." if found else "There is no /dev/video device: plug a camera in."
    if error.errno == errno.ENOENT:
        return f"there is no such camera. {others}"
    if error.errno in (errno.EACCES, errno.EPERM):
        return "permission denied. Join the video group (sudo usermod -aG video $USER), and log in again."
    if error.errno == errno.EBUSY:
        return "another program is using it. Stop that program, which may be the kinegrove service."
    return (
        f"this is not a camera that can be read ({error.strerror}). {others}\n"
        "For a Raspberry Pi camera module, pipe rpicam-vid to `- --live`."
    )
