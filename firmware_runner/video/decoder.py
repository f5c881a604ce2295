"""Opens a local video and decodes what can be decoded of it."""

import os
import re
import stat
import warnings
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain, dropwhile, islice, pairwise
from pathlib import Path
from typing import Any, Self

import av
from av.container import InputContainer

from kinegrove.edge.errors import InputError
from kinegrove.edge.pipeline import MAX_SIDE
from kinegrove.firmware_runner.video.address import is_address, shown_address
from kinegrove.firmware_runner.video.lowres import Grain, LowresDecoder, fine
from kinegrove.firmware_runner.video.pipes import is_readable
from kinegrove.firmware_runner.video.replay.reel import Reel
from kinegrove.firmware_runner.video.track import BOUNDED, TIMESTAMPS_MAY_JUMP, Track

MAX_READ_FAILURES = 100  # In a row. Some demuxers find their way past damage, and others fail for ever.
PARSER_DELAY = 3  # Packets by which the mark of corruption may come ahead of the loss.
BROKEN_UNIT = re.compile(rb"\0\0\0[^\0\1]")  # No raw H.264 or H.265 has it. It ends a stretch of wiped bytes.
LONGEST_LEAD = 60  # Seconds. Where timestamps may jump, sound that is further ahead is on another clock.
CAMERAS_ELSEWHERE = "only files and pipes are read here. Cameras are for `kinegrove run`, `record` and `bench`."
# PyAV 18, the last for Python 3.11, refuses tags that are not UTF-8 unless told. Later ones have no such option.
LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
# Some options are for one demuxer alone, and PyAV 19 warns of them for all others.
warnings.filterwarnings("ignore", "The demuxer did not use these options", module=__name__)


class _Pipe:
    """Standard input, read in Python, because FFmpeg's own reader sleeps through Ctrl-C while a pipe is quiet.

    An exception cannot cross FFmpeg, so an interrupt ends the stream and is kept for `Decoder` to raise.
    """

    interrupt: KeyboardInterrupt | None = None

    def read(self, size: int) -> bytes:
        try:
            while not (self.interrupt or is_readable(0, 1.0)):  # On Windows, a read sleeps through it too.
                pass
            return b"" if self.interrupt else os.read(0, size)
        except KeyboardInterrupt as interrupt:
            self.interrupt = interrupt
            return b""


class Decoder:
    """The main video stream of a file, or of standard input if `source` is "-".

    `first` is its first picture, and `pictures` yields those that follow. `faults` counts the signs of damage so far.
    Times count from the timestamp `origin`, as a player's do. `reached` is the latest that any stream has been read
    to, and `undecoded` the ticks of video that come before `first`. `fps` is the rate of a raw stream.
    A `reel` is given every packet. A coarse `grain` allows pictures from `LowresDecoder`.
    """

    first: av.VideoFrame
    first_stamp: int | None
    origin: int | None
    undecoded: int
    reached: float
    pictures: Iterator[av.VideoFrame]
    faults = 0

    def __init__(
        self, source: str | os.PathLike[str], fps: float | None = None, reel: Reel | None = None, grain: Grain = fine
    ) -> None:
        self._fps, self._reel, self._grain = fps, reel, grain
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

    def can_seek(self) -> bool:
        """Whether a timestamp alone tells how far into the video a picture is."""
        status, flags = self._status, self._container.format.flags
        if status is None or not stat.S_ISREG(status.st_mode):
            return False
        if self.first_stamp is None or self.track.raw:
            return False
        version = (status.st_size, status.st_mtime_ns)
        return not flags & TIMESTAMPS_MAY_JUMP or _never_goes_back(self._url, self.track.index, version)

    def from_first(self) -> Iterator[av.VideoFrame]:
        """`first`, which is then let go of, and `pictures`."""
        yield vars(self).pop("first")
        yield from self.pictures

    def pictures_from(self, time: float) -> Iterator[av.VideoFrame]:
        """Move `pictures` to a key frame near `time` (seconds), and return it. It is empty if that fails."""
        self.pictures = iter(())
        with suppress(av.FFmpegError, OverflowError):
            stream = self._container.streams[self.track.index]
            self._container.seek((self.origin or 0) + int(time / self.track.tick), stream=stream)
            self.pictures = self._decode(dropwhile(lambda packet: not packet.is_keyframe, self._packets()))
        return self.pictures

    def rewind(self) -> None:
        """Open the file afresh, since a seek to its start need not land on the first picture."""
        self._container.close()
        self._open()

    def _open(self) -> None:
        try:
            self._container = open_container(self._url, self._pipe, codec_options=BOUNDED)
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
        self.track = Track(self._container, self.name)
        if self._fps is not None:
            self.track.count_at(self._fps)
        if self._reel:
            self._reel.begin(self.track)
        self.reached, packets = 0.0, self._packets()
        opening = list(islice(packets, 1))
        self.pictures = self._decode(chain(opening, packets))
        first = next(self.pictures, None)
        if first is None and self.faults and not self.track.codec.width:
            raise InputError(
                f"{self.name}: no frame can be decoded. It is not a video, or it is damaged, or its frames are over "
                f"{MAX_SIDE} pixels a side. Check that it plays, and scale it down if it is that large."
            )
        if first is None:
            raise self._undecodable()
        self._check_still(first)
        self.first, self.first_stamp = first, 0 if self.track.counted else self.track.stamp(first)
        self.origin, self.undecoded = self.first_stamp, 0
        if self.first_stamp is not None and not self.track.raw:
            stored = self.track.stamp(opening[0])
            stored = self.first_stamp if stored is None else stored
            # Without presentation times, a picture has the timestamp of a later packet, by the decoder's delay.
            shown = stored if self.track.only_dts else self.first_stamp
            lead = max(shown - self.track.start, 0)
            if not (self._container.format.flags & TIMESTAMPS_MAY_JUMP and lead * self.track.tick > LONGEST_LEAD):
                self.origin, self.undecoded = self.first_stamp - lead, min(shown - stored, lead)

    def require_rate(self) -> None:
        """Refuse frames whose times nothing tells. A still needs none."""
        if self.track.lacks_rate and next(self.pictures, None):
            raise InputError(
                f"{self.name}: this raw stream does not state its frame rate. "
                "Give the rate at which it was recorded, as in --fps 30."
            )

    def _check_still(self, picture: av.VideoFrame) -> None:
        """Refuse a photo that FFmpeg alone would give as one tile, uncropped, or nearly black."""
        container = self._container
        heif = "mif1" in container.metadata.get("compatible_brands", "") and container.duration is None
        deep = container.format.name.endswith(("image2", "_pipe")) and picture.format.components[0].bits == 16
        if heif and (len(container.streams.video) > 1 or self.track.codec.name == "hevc"):
            kind = "a HEIC photo, or an AVIF in several parts,"
        elif deep and picture.to_ndarray(format="rgb48le").max() < 1 << 14:
            kind = "a 16-bit photo that uses only the low bits"
        else:
            return
        raise InputError(f"{self.name}: {kind} cannot be read as video. Use `kinegrove predict`, or save it as a JPEG.")

    def _packets(self) -> Iterator["av.Packet[Any]"]:
        # The container's duration is that of its longest stream, which may be the sound.
        packets = read_packets(self._container, self.track.index, self._reach if self.track.promised else None)
        return map(self._stamp_by_index, packets) if self._container.format.name == "avi" else packets

    def _stamp_by_index(self, packet: "av.Packet[Any]") -> "av.Packet[Any]":
        """FFmpeg times an AVI's frames by counting them, so those after any that damage wiped out would be early."""
        entries, chunk = packet.stream.index_entries, (packet.pos or 0) - 8
        number = bisect_left(entries, chunk, key=lambda entry: entry.pos)
        if number < len(entries) and entries[number].pos == chunk:
            packet.dts = entries[number].timestamp
        return packet

    def _reach(self, packet: "av.Packet[Any]") -> None:
        if (stamp := packet.dts if packet.pts is None else packet.pts) is not None and packet.time_base:
            # A time code is one packet at the start, which lasts as long as the whole.
            end = stamp + (packet.stream.type != "data") * (packet.duration or 0)
            self.reached = max(self.reached, end * float(packet.time_base) / float(self.track.tick))

    def _decode(self, packets: Iterator["av.Packet[Any]"]) -> Iterator[av.VideoFrame]:
        codec, lowres, due, doubted = self.track.codec, LowresDecoder(self.track, self._grain), 0.0, 0
        for packet in packets:
            # A demuxer also calls the seam of two joined files corrupt, so that counts only if time is missing too.
            self.faults += doubted > 0 and (packet.dts or 0) > due
            due = (packet.dts or 0) + 1.5 * (packet.duration or 0)
            doubted = PARSER_DELAY if packet.is_corrupt else doubted - 1
            self.faults += self.track.raw and codec.name in ("h264", "hevc") and bool(BROKEN_UNIT.search(bytes(packet)))
            if self._reel:
                self._reel.add(packet)
            try:
                pictures = lowres.decode(packet) or codec.decode(packet)
            except av.FFmpegError:
                self.track.check_size(codec.width, codec.height)
                self.faults += 1
                continue
            self.faults += any(picture.is_corrupt for picture in pictures)
            yield from pictures
        with suppress(av.FFmpegError):
            yield from codec.decode(None)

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
        if is_address(name):
            raise InputError(f"{shown_address(name)}: {CAMERAS_ELSEWHERE}") from None
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"{name}: {cause}. Check the path.") from None
    if stat.S_ISDIR(status.st_mode):
        raise InputError(f"{name or repr(name)}: this is a folder. Give one video file.")
    if stat.S_ISCHR(status.st_mode):
        raise InputError(f"{name}: {CAMERAS_ELSEWHERE}")
    if stat.S_ISREG(status.st_mode) and status.st_size == 0:
        raise InputError(f"{name}: the file is empty. Copy or record it again.")
    return status


def open_container(
    url: str,
    pipe: Any = None,
    *,
    format: str | None = None,
    options: dict[str, str] | None = None,
    codec_options: dict[str, str] | None = None,
    timeout: float | tuple[float | None, float | None] | None = None,
) -> InputContainer:
    """If there is a `pipe`, its `read` gives the bytes, and `url` only names the protocol."""
    options = {
        "protocol_whitelist": url.partition(":")[0],  # A playlist must not reach the network.
        "pattern_type": "none",  # "%d" in a name is not a series of images.
        "correct_ts_overflow": "0",  # It would turn a jump of a minute back into one of 26 hours forward.
        **(options or {}),
    }
    container: InputContainer = av.open(
        pipe or url,
        "r",
        format=format,
        options=codec_options,
        container_options=options,
        timeout=timeout,
        **LENIENT_TAGS,
    )
    return container


def read_packets(
    container: InputContainer, index: int, on_any: Callable[["av.Packet[Any]"], None] | None = None
) -> Iterator["av.Packet[Any]"]:
    """The packets of one stream. `on_any` is shown those of every stream."""
    failures = 0
    while failures < MAX_READ_FAILURES:
        try:
            for packet in container.demux() if on_any else container.demux(container.streams[index]):
                failures = 0
                if not packet.size:  # It would tell the decoder that the stream has ended.
                    continue
                if on_any:
                    on_any(packet)
                if packet.stream.index == index:
                    yield packet
            return
        except av.FFmpegError:
            failures += 1
        except IndexError:  # PyAV's, at the end of a file in which a stream appeared midway.
            return


@lru_cache(maxsize=64)
def _never_goes_back(url: str, index: int, version: tuple[int, int]) -> bool:
    """Whether timestamps rise throughout. Reads the file without decoding it, once for each `version`."""
    with open_container(url) as container:
        stamps = (packet.dts for packet in read_packets(container, index) if packet.dts is not None)
        return all(earlier <= later for earlier, later in pairwise(stamps))
