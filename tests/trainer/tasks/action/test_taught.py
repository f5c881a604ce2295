import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

from kinegrove.edge.action.vfast import RADIUS
from kinegrove.trainer.tasks.action.dataset import Clip
from kinegrove.trainer.tasks.action.recipe import DEFAULT, PAPER
from kinegrove.trainer.tasks.action.taught import LEAST_SHARE, context, teaches
from tests.seeds import rngs

FEATURES = DEFAULT.features
SECONDS, LAG, HOP = (frames / FEATURES.rate for frames in (FEATURES.snippet, RADIUS, FEATURES.hop))


def clip(label, *times):
    return Clip(Path("a.mp4"), label, "a", *times)


@pytest.mark.parametrize("length", [0.4 * SECONDS, SECONDS, 5 * SECONDS])
def test_an_action_is_taught_by_the_snippets_that_it_fills_enough(length):
    times, needed = np.arange(0, 30, 0.01), LEAST_SHARE * min(length, SECONDS)
    taught = times[[teaches(clip("fall", 10, 10 + length), FEATURES, time) for time in times]] - LAG
    assert taught[[0, -1]] == pytest.approx([10 + needed, 10 + length + SECONDS - needed], abs=0.011)
    assert np.diff(taught).max() < 0.011


@given(rngs)
def test_any_range_has_a_snippet_in_what_is_read_for_it(rng):
    start = rng.choice([0, rng.uniform(0, 1), rng.uniform(0, 99)])
    own = clip("fall", start, start + rng.choice([0.04, 0.2, 1, 9]))
    first, last = context(own, FEATURES)
    assert (first, last) == (max(own.start - SECONDS, 0), own.end + SECONDS)
    assert any(teaches(own, FEATURES, time) for time in np.arange(first + SECONDS - 1 / FEATURES.rate, last, HOP))


@pytest.mark.parametrize(("label", "recipe"), [("background", DEFAULT), ("fall", PAPER)])
def test_background_and_the_papers_clips_get_only_their_own_time(label, recipe):
    own = clip(label, 10, 12)
    assert context(own, recipe.features) == (10, 12)
    assert [teaches(own, recipe.features, time) for time in (9.9, 10, 12, 12.1)] == [False, True, True, False]


def test_a_whole_file_teaches_throughout():
    assert context(clip("fall"), FEATURES) == (0, math.inf)
    assert all(teaches(clip("fall"), FEATURES, time) for time in (0, 0.04, 3600))
