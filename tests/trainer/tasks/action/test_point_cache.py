from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from kinegrove.edge.action.snippets import Snippets, Window
from kinegrove.edge.bundle.models import Bundle
from kinegrove.trainer.tasks.action.dataset import Clip
from kinegrove.trainer.tasks.action.encode import replayed
from kinegrove.trainer.tasks.action.point_cache import PointCache
from kinegrove.trainer.tasks.action.recipe import PRESETS
from kinegrove.trainer.tasks.action.views import read_clip
from tests.scenes import scene
from tests.videos import write_video

FROZEN = Path(__file__).parents[3] / "fixtures/format-1"


def copies(snippets):
    return [None if each is None else np.concatenate(each).tobytes() for each in snippets]


@pytest.mark.parametrize("preset", PRESETS)
def test_a_tape_gives_the_features_of_a_device_across_a_gap(tmp_path, empty_cache, preset):
    recipe, times = PRESETS[preset], np.r_[np.arange(43), 200 + np.arange(47)] / 25
    model = Bundle.load(FROZEN / f"{preset}.kgb").models["action"]
    recipe, textons = replace(recipe, features=model.settings), model.textons
    clip = Clip(write_video(tmp_path / "a.mkv", scene("slant", 90), times=times), "slant", "a")
    stream = Snippets(recipe.features, textons, True)
    expected = copies(each for frame in read_clip(clip) for _, each in stream.push(frame.image, frame.time))
    expected += copies(each for _, each in stream.flush())
    assert len(set(expected)) > 8
    for cached in (False, True):
        with PointCache(clip, recipe, 0, 1) as points:
            ((settings, stretches),) = points.views
            windows = ((Window(settings, textons, True, size), frames) for size, frames in stretches)
            assert (copies(replayed(windows)), points.cached) == (expected, cached)
