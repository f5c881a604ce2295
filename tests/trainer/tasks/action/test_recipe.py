from dataclasses import asdict, replace
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks import ablation
from kinegrove.edge.action.settings import FeatureSettings
from kinegrove.edge.action.vfast import RADIUS
from kinegrove.edge.bundle.fields import Fields
from kinegrove.edge.errors import InputError
from kinegrove.trainer.jobs.workers import start_workers
from kinegrove.trainer.tasks.action import forest_head, kmeans_head
from kinegrove.trainer.tasks.action.dataset import Clip
from kinegrove.trainer.tasks.action.degradation import DEGRADATIONS
from kinegrove.trainer.tasks.action.features import Extracted, choose_voxels
from kinegrove.trainer.tasks.action.recipe import DEFAULT, PAPER, load_recipe
from kinegrove.trainer.tasks.action.textons import grow_textons
from kinegrove.trainer.tasks.action.views import View, draw_views, play, read_clip
from tests.scenes import scene
from tests.videos import write_video


@pytest.fixture
def load(tmp_path):
    def from_text(text, preset="default"):
        (tmp_path / "settings.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_recipe(preset, tmp_path / "settings.toml")

    return from_text


def test_paper_has_the_values_that_the_chapter_states():
    features = PAPER.features
    assert (RADIUS, features.space_threshold, features.time_threshold) == (3, 35, 50)
    assert (features.rate, features.snippet, features.hop, features.actor_size) == (30, 30, 5, 0)
    (cuboid,) = choose_voxels(features, np.random.default_rng(0)).tolist()
    assert cuboid == [[0, x, y, t] for x in range(-4, 5) for y in range(-4, 5) for t in range(-2, 3)]
    assert (PAPER.trees, features.pair_trees, 2**PAPER.depth, PAPER.bootstrap) == (15, 15, 128, 0.7)
    assert (PAPER.linear_heads, PAPER.clutter, features.band_depth) == (False, 0, 0)
    assert (forest_head.TREES, forest_head.DEPTH, forest_head.BOOTSTRAP) == (15, 8, 0.7)
    assert (kmeans_head.BRANCHES, kmeans_head.DEPTH) == (10, 3)


def test_paper_can_read_a_faint_change_through_any_texture():
    rng, labels = np.random.default_rng(0), np.arange(400) % 2
    cuboids = rng.integers(20, 230, (400, 81, 1)) + labels[:, None, None] * np.arange(5)
    clips = [SimpleNamespace(cuboids=own.reshape(1, -1).astype(np.uint8)) for own in cuboids]
    extracted = Extracted(choose_voxels(PAPER.features, rng), clips, replace(PAPER, depth=1), 0)
    with start_workers(1) as workers:
        first, second = grow_textons(extracted, labels, 0 * labels, rng, workers).section()["probes"].swapaxes(0, 1)
    assert np.array_equal(first[:, :3], second[:, :3])
    assert np.array_equal(first[:, 4], -second[:, 4])
    assert (first[:, 3] != second[:, 3]).all()


def test_the_ablation_ends_with_only_augmentation_and_clutter_to_add():
    first, *_, last_but_one, last = (recipe for _, recipe in ablation.steps())
    added = {name: getattr(DEFAULT, name) for name in ("preset", "clutter", "mirror", "zoom", "tempo", "contrast")}
    assert (first, replace(last_but_one, **added)) == (PAPER, last)


def test_settings_as_notepad_saves_them(load):
    recipe = load("\ufeffmirror = false\r\nzoom = [1, 1.2]\r\nsnippet_seconds = 2\r\ntrees = 3\r\n")
    assert (recipe.mirror, recipe.zoom, recipe.features.snippet, recipe.trees) == (False, (1.0, 1.2), 50, 3)


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("text", ["trees = 1\nsnippet_seconds = 0.5", "trees = 64\nsnippet_seconds = 8"])
def test_the_extremes_fit_in_a_bundle(load, preset, text):
    recipe = load(text, preset)
    assert FeatureSettings.read(Fields(asdict(recipe.features), "settings")) == recipe.features
    assert recipe.features.pair_trees <= recipe.trees


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("miror = false", "Did you mean 'mirror'"),
        ("[action]\ntrees = 3", "in no table"),
        ('mirror = "no"', "must be true or false"),
        ("trees = true", "whole number"),
        ("zoom = [2, 1]", "two numbers"),
        ("snippet_seconds = nan", "a number from"),
        ("snippet_seconds = 1,5", "not valid TOML.*line 1.*with a point"),
        ("trees = 3\nmirror = False", "line 2.*in lower case"),
        ("mirror =\xa0false", "no-break space"),
        ("mirror = \u201cfalse\u201d", "straight quotes"),
        ('trees = "3"', "without quotes"),
        ("zoom = " + "[" * 5000, "not valid TOML"),
        ("trees = 3".encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_a_bad_setting_is_named(load, text, message):
    with pytest.raises(InputError, match=f"settings.toml.*{message}"):
        load(text)


def test_views_cover_the_zoom_range_and_mirror_only_if_asked(load):
    rng = np.random.default_rng(0)
    plain, *views = draw_views(DEFAULT, "wave", rng)
    assert plain == View()
    zooms = [view.zoom for view in views]
    shares = np.log(np.divide(zooms, DEFAULT.zoom[0])) / np.log(DEFAULT.zoom[1] / DEFAULT.zoom[0])
    assert sorted(np.floor(shares * len(views))) == list(range(len(views)))
    assert shares[1] < 0.5 < shares[0]
    assert sorted(view.degradation for view in views if view.degradation) == sorted(DEGRADATIONS)
    assert views[0].mirrored != views[1].mirrored
    assert 2 <= sum(view.gap > 0 for view in views) <= 3
    assert not any(view.mirrored for view in draw_views(load("mirror = false"), "wave", rng))
    assert draw_views(PAPER, "wave", rng) == [View()]


def test_a_slow_view_loses_frames_unevenly_and_keeps_their_times(tmp_path):
    clip = Clip(write_video(tmp_path / "a.mkv", scene("sweep")), "sweep", "a")
    shown = list(play(read_clip(clip), [View(), View(gap=0.1)]))
    every, some = ([round(25 * time) for number, _, time in shown if number == view] for view in (0, 1))
    assert every == list(range(50))
    assert {2, 3} <= set(np.diff(some)) <= {1, 2, 3, 4}
    assert np.diff(some).mean() == pytest.approx(2.5, rel=0.1)
