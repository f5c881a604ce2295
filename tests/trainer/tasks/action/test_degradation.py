import numpy as np
import pytest

from kinegrove.firmware_runner.video.reading import Frame
from kinegrove.trainer.tasks.action.degradation import DEGRADATIONS
from kinegrove.trainer.tasks.action.views import View, play
from tests.scenes import scene


@pytest.mark.parametrize("name", DEGRADATIONS)
def test_a_degradation_depends_only_on_its_seed_and_spoils_no_other_view(name):
    images, view = [np.tile(image, (2, 2)) for image in scene("sweep", 4)], View(seed=1, degradation=name)
    frames = [Frame(image.copy(), number / 25) for number, image in enumerate(images)]

    def shown(*views):
        return np.array([image for number, image, _ in play(frames, views) if number == len(views) - 1])

    first, other = shown(view), View(seed=2, degradation=name)
    assert (first.dtype, first.ndim) == (np.uint8, 3)
    assert np.array_equal(first, shown(other, view))
    assert not np.array_equal(first, shown(other))
    assert not np.array_equal(first, images)
    assert np.array_equal(shown(view, View()), images)
