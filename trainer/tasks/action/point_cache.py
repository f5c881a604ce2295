"""The interest points and motion planes of each view of a clip, found once and then replayed from the cache.

These are all the features that do not depend on the texton forest, and so on the other clips.
"""

import pickle
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import groupby, islice
from typing import IO

import numpy as np

from kinegrove.edge.action.points import Found, PointStream
from kinegrove.edge.action.resample import Resampler
from kinegrove.edge.action.settings import FeatureSettings
from kinegrove.firmware_runner.video.losses import Losses
from kinegrove.trainer.data.perceptual_hash import Fingerprint, MotionHasher
from kinegrove.trainer.jobs.cache import Entry, file_digest, records
from kinegrove.trainer.tasks.action.dataset import Clip
from kinegrove.trainer.tasks.action.recipe import Recipe
from kinegrove.trainer.tasks.action.views import View, draw_views, play, read_clip

Stretch = tuple[tuple[int, int], Iterator[Found]]  # The size of its small frames, and what was found in each.


def _record(
    clip: Clip, features: FeatureSettings, views: Sequence[View], files: Sequence[IO[bytes]]
) -> tuple[Losses, Fingerprint]:
    """A record is its stretch's number and size, the packed planes, and the rest of `Found`.

    Returns what the clip lacks, and its fingerprint.
    """
    losses, hasher = Losses(), MotionHasher()
    streams: dict[int, tuple[int, Resampler, PointStream]] = {}
    for index, (number, image, time) in enumerate(play(hasher.watch(read_clip(clip, losses)), views)):
        if number not in streams or not streams[number][1].continues(image.shape, time):
            settings = views[number].settings(features)
            resampler = Resampler(settings.rate, settings.rows, image.shape, time)
            streams[number] = index, resampler, PointStream(settings, resampler.size)
        stretch, resampler, stream = streams[number]
        for frame, _ in resampler.push(image, time):
            stream.advance(frame)
            planes, *rest = stream.record()
            packer = zlib.compressobj(1, strategy=zlib.Z_RLE)
            pickle.dump((stretch, resampler.size, packer.compress(planes) + packer.flush(), *rest), files[number])
    return losses, hasher.fingerprint()


def _stretches(file: IO[bytes]) -> Iterator[Stretch]:
    for (_, size), own in groupby(records(file), key=lambda record: record[:2]):
        yield (size, ((zlib.decompress(planes), points, most, active) for *_, planes, points, most, active in own))


class PointCache(ExitStack):
    """The first `count` views of a clip, open for replay until the `with` block ends."""

    def __init__(self, clip: Clip, recipe: Recipe, seed: int, count: int) -> None:
        super().__init__()
        key = file_digest(clip.path), clip.start, clip.end, clip.fps
        # Views follow from what the clip shows, not from its name, its container or its place among the others.
        first, _ = Entry("first frame", key).value(
            lambda: [zlib.crc32(frame.image.tobytes()) for frame in islice(read_clip(clip), 1)]
        )
        views = draw_views(recipe, clip.label, np.random.default_rng([seed, *first]))[:count]
        entries = {view: Entry("points", key, view, recipe.features) for view in views}
        files = {view: self.enter_context(file) for view, entry in entries.items() if (file := entry.open())}
        facts = None
        if missing := [view for view in views if view not in files]:
            with ExitStack() as writing:
                files |= {view: self.enter_context(writing.enter_context(entries[view].writing())) for view in missing}
                facts = _record(clip, recipe.features, missing, [files[view] for view in missing])
        (self.losses, self.fingerprint), _ = Entry("facts", key).value(
            lambda: facts or _record(clip, recipe.features, [], [])
        )
        self.cached, self.mirrored = not missing, [view.mirrored for view in views]
        self.views = [(view.settings(recipe.features), _stretches(files[view])) for view in views]
