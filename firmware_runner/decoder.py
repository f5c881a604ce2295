"""Opens a local video and decodes what can be decoded of it."""

import os
import re
import stat
import warnings
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from itertools import dropwhile, pairwise
from pathlib import Path
from typing import Any, Self

import av
from av.container import InputContainer
from av.stream import Disposition

from edge.errors import InputError
from edge.pipeline import MAX_SIDE

MAX_READ_FAILURES = 100  # In a row. Some demuxers find their way past damage, and others fail for ever.
NO_TIMESTAMPS, TIMESTAMPS_MAY_JUMP = 0x80, 0x200  # FFmpeg's AVFMT_NOTIMESTAMPS and AVFMT_TS_DISCONT.
TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}  # FFmpeg would draw these as a terminal's screen.
# PyAV 18, the last for Python 3.11, refuses tags that are not UTF-8 unless told. Later ones have no such option.
LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
# Only the image demuxer takes `pattern_type`, and PyAV 19 warns of it for all others.
warnings.filterwarnings("ignore", "The demuxer did not use these options", module=__name__)


class _Pipe:
    """Standard input, read in Python, because FFmpeg's own reader sleeps through Ctrl-C while a pipe is quiet.

    An exception cannot cross FFmpeg, so an interrupt ends the stream and is kept for `Decoder` to raise.
    """

    interrupt: KeyboardInterrupt | None = None

    def read(self, size: int) -> bytes:
        try:
            return b"" if self.interrupt else os.read(0, size)
        except KeyboardInterrupt as interrupt:
            self.interrupt = interrupt
            return b""


class Decoder:
    """The main video stream of a file, or of standard input if `source` is "-".

    `first` is its first picture, and `pictures` yields those that follow.
    """

    first: av.VideoFrame
    first_stamp: int | None
    pictures: Iterator[av.VideoFrame]

    def __init__(self, source: str | os.PathLike[str]) -> None:
        self.name = "standard input" if source == "-" else os.fspath(source)
        self._status = None if source == "-" else _file_status(self.name)
        # With the protocol spelt out, no character of a file's name means anything to FFmpeg.
        self._url = "fd:" if source == "-" else f"file:{Path(source).absolute()}"
        if source == "-" and os.isatty(0):
            raise InputError("standard input is a terminal. Pipe a video in, or name a file.")
        self._pipe = _Pipe() if source == "-" and not stat.S_ISREG(os.fstat(0).st_mode) else None
        try:
            self._open()
        finally:
            self._pass_on_interrupt()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()
        self._pass_on_interrupt()

    def _pass_on_interrupt(self) -> None:
        if self._pipe and self._pipe.interrupt:
            raise self._pipe.interrupt from None

    def stamp(self, picture: av.VideoFrame) -> int | None:
        """When `picture` is shown, in ticks."""
        return picture.dts if self._only_dts else picture.pts

    def check_size(self, width: int, height: int) -> None:
        if max(width, height) > MAX_SIDE:
            raise InputError(
                f"{self.name}: frames of {width}x{height} are too large. "
                f"Scale the video to at most {MAX_SIDE} pixels a side."
            )

    def can_seek(self) -> bool:
        """Whether a timestamp alone tells how far into the video a picture is."""
        status, flags = self._status, self._container.format.flags
        if status is None or not stat.S_ISREG(status.st_mode):
            return False
        if self.first_stamp is None or flags & NO_TIMESTAMPS:
            return False
        version = (status.st_size, status.st_mtime_ns)
        return not flags & TIMESTAMPS_MAY_JUMP or _never_goes_back(self._url, self.stream.index, version)

    def pictures_from(self, time: float) -> Iterator[av.VideoFrame]:
        """Move `pictures` to a key frame near `time` (seconds), and return it. It is empty if that fails."""
        self.pictures = iter(())
        with suppress(av.FFmpegError, OverflowError):
            self._container.seek((self.first_stamp or 0) + int(time / self.tick), stream=self.stream)
            packets = _packets(self._container, self.stream.index)
            self.pictures = self._decode(dropwhile(lambda packet: not packet.is_keyframe, packets))
        return self.pictures

    def rewind(self) -> None:
        """Open the file afresh, since a seek to its start need not land on the first picture."""
        self._container.close()
        self._open()

    def _open(self) -> None:
        try:
            self._container = _open_container(self._url, self._pipe)
        except PermissionError as error:
            raise InputError(f"{self.name}: {error.strerror}. Make the file readable.") from None
        except av.FFmpegError:
            raise self._undecodable() from None
        try:
            self._start()
        except BaseException:
            self._container.close()
            raise

    def _start(self) -> None:
        streams = [s for s in self._container.streams.video if not s.disposition & Disposition.attached_pic]
        if not streams or self._container.format.name in TEXT_FORMATS:
            raise InputError(f"{self.name}: there is no video stream in it. Give a video file.")
        best = self._container.streams.best("video")
        self.stream = next((stream for stream in streams if stream is best), streams[0])
        codec = self.stream.codec_context
        if codec is None:
            raise InputError(f"{self.name}: its video codec is not supported. Convert it to H.264.")
        self.check_size(codec.width, codec.height)
        codec.thread_count = 1
        # Otherwise MPEG-4, MPEG-2 and JPEG decode to slightly different pixels on ARM and x86.
        codec.options = {"flags": "+bitexact", "idct": "simple"}
        self.tick = self.stream.time_base or Fraction(1, 25)
        self.claimed_rate = float(self.stream.guessed_rate or 0)
        # These store no presentation times, and FFmpeg's guesses are out of order when there are B-frames.
        self._only_dts = self._container.format.name in ("avi", "asf")
        self.pictures = self._decode(_packets(self._container, self.stream.index))
        first = next(self.pictures, None)
        if first is None:
            raise self._undecodable()
        self.first, self.first_stamp = first, self.stamp(first)

    def _decode(self, packets: Iterator["av.Packet[Any]"]) -> Iterator[av.VideoFrame]:
        decode = self.stream.codec_context.decode
        for packet in packets:
            try:
                yield from decode(packet)
            except av.FFmpegError:
                continue
        with suppress(av.FFmpegError):
            yield from decode(None)

    def _undecodable(self) -> InputError:
        if self._status is None:
            advice = "Pipe in a video format that streams, such as MPEG-TS or Matroska."
        elif Path(self.name).suffix.lower() in (".mp4", ".mov", ".m4v", ".3gp"):
            advice = (
                "It is not a video, or it lacks the index that is written when recording ends.\n"
                "Copy or record it again; Matroska (.mkv) survives being cut short."
            )
        else:
            advice = "It is not a video, or it is damaged. Check that it plays, or copy it again."
        return InputError(f"{self.name}: no frame can be decoded. {advice}")


def _file_status(name: str) -> os.stat_result:
    try:
        status = Path(name).stat()
    except (OSError, ValueError) as error:
        # Only the scheme is repeated, as the rest may hold a password. `Path` leaves one slash of the two.
        if address := re.match(r"([A-Za-z][\w+.-]+):[/\\]", name):
            raise InputError(
                f"{address[1]}://...: cameras and network addresses are not supported yet. "
                'Give a video file, or pipe the stream to standard input and give "-".'
            ) from None
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"{name}: {cause}. Check the path.") from None
    if stat.S_ISDIR(status.st_mode):
        raise InputError(f"{name or repr(name)}: this is a folder. Give one video file.")
    if stat.S_ISCHR(status.st_mode):
        raise InputError(f"{name}: cameras and other devices are not supported yet. Give a video file.")
    if stat.S_ISREG(status.st_mode) and status.st_size == 0:
        raise InputError(f"{name}: the file is empty. Copy or record it again.")
    return status


def _open_container(url: str, pipe: Any = None) -> InputContainer:
    options = {
        "protocol_whitelist": url.partition(":")[0],  # A playlist must not reach the network.
        "pattern_type": "none",  # "%d" in a name is not a series of images.
        "correct_ts_overflow": "0",  # It would turn a jump of a minute back into one of 26 hours forward.
    }
    container: InputContainer = av.open(pipe or url, "r", container_options=options, **LENIENT_TAGS)
    return container


def _packets(container: InputContainer, index: int) -> Iterator["av.Packet[Any]"]:
    failures = 0
    while failures < MAX_READ_FAILURES:
        try:
            for packet in container.demux(container.streams[index]):
                failures = 0
                if packet.size:  # An empty one would tell the decoder that the stream has ended.
                    yield packet
            return
        except av.FFmpegError:
            failures += 1
        except IndexError:  # PyAV's, at the end of a file in which a stream appeared midway.
            return


@lru_cache(maxsize=64)
def _never_goes_back(url: str, index: int, version: tuple[int, int]) -> bool:
    """Whether timestamps rise throughout. Reads the file without decoding it, once for each `version`."""
    with _open_container(url) as container:
        stamps = (packet.dts for packet in _packets(container, index) if packet.dts is not None)
        return all(earlier <= later for earlier, later in pairwise(stamps))
