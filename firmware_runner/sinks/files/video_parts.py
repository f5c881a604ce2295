"""Knows the videos of `--save-video`, and keeps the earlier parts of a live run's."""

import re
from contextlib import suppress
from pathlib import Path

import av

from kinegrove.firmware_runner.files.outputs import Kind, ends, objection
from kinegrove.firmware_runner.video.decoder import LENIENT_TAGS
from kinegrove.firmware_runner.video.mp4 import ANNOTATED, BT_601

PARTS = 4  # Whole parts that fit in the size that is kept, the current one among them.
# x264 states its options in the first frame. They tell a video that lacks the mark: one from 0.1.0, or one that was
# killed before it got its index.
X264_OPTIONS = re.compile(
    rb"x264 - core .* ref=1 .* subme=2 .* threads=1 .* bframes=0 .* keyint_min=24 .* mbtree=0 crf=23\.0 "
)


def saved_video(live: bool) -> Kind:
    """The kind of output. A live run sets any earlier video aside, but a run on a file replaces only its like."""

    def kind(path: Path) -> str | None:
        head, _ = ends(path)
        if head[4:8] != b"ftyp" or not _is_ours(path, head):
            return "is not from `run --save-video`"
        return "holds the video of a live run" if not live and b"mvex" in head.partition(b"mdat")[0] else None

    return kind


def _is_ours(path: Path, head: bytes) -> bool:
    alike = bool(X264_OPTIONS.search(head))
    try:
        with av.open(f"file:{path}", format="mp4", **LENIENT_TAGS) as video:
            streams = [(each.codec_context.colorspace, each.time_base) for each in video.streams.video]
            alike &= len(video.streams) == 1 and any(
                space == BT_601 and tick and tick.denominator in (1000, 16000) for space, tick in streams
            )
            return alike or video.metadata.get("encoder") == ANNOTATED.tool
    except (av.FFmpegError, AttributeError):  # A stream that no decoder reads has no context.
        return alike or ANNOTATED.tool.encode() in head


def make_room(path: Path, part_bytes: int) -> Path:
    """Set the video at `path` aside as NAME.part-NUMBER.mp4, and return the path for the next part.

    The oldest parts go, so that all fit in `PARTS` times `part_bytes`. The bound is no count, or a service that
    restarts every few seconds would soon lose the recording of why.
    """
    pattern = re.compile(rf"{re.escape(path.stem)}\.part-([0-9]+){re.escape(path.suffix)}")
    found = ((pattern.fullmatch(each.name), each) for each in path.parent.iterdir())
    numbered = sorted((int(name[1]), each) for name, each in found if name)
    parts = [each for _, each in reversed(numbered)]
    aside = path.with_name(f"{path.stem}.part-{numbered[-1][0] + 1 if numbered else 1:06}{path.suffix}")
    current = path
    if path.exists() and path.stat().st_size:
        current = aside  # Unless it can be moved. Windows refuses while a player has it open.
        with suppress(OSError):
            if _may_go(path):
                parts.insert(0, path.rename(aside))
                current = path
    total = part_bytes
    for part in parts:
        with suppress(OSError):
            if (total := total + part.stat().st_size) > PARTS * part_bytes and part is not parts[0] and _may_go(part):
                part.unlink()
    return current


def _may_go(path: Path) -> bool:
    with suppress(OSError):
        return path.is_file() and not objection(path, saved_video(live=True))
    return False
