import numpy as np
import pytest

from kinegrove import Pipeline, export_bundle, train
from kinegrove.trainer.jobs.workers import start_workers
from kinegrove.trainer.tasks.stills.bags import FOLDS, fit_bags, folds_of
from kinegrove.trainer.tasks.stills.segment.votes import fit_votes
from tests.landscapes import CLASSES, landscape, surface, write_masks, write_themes


@pytest.mark.parametrize(("task", "write"), [("image", write_themes), ("segment", write_masks)])
def test_the_bundle_depends_on_the_seed_and_not_on_the_jobs(tmp_path, task, write):
    data = write(tmp_path / "data", count=4)
    first, second, other = (
        export_bundle(train(task, data, tmp_path / "run", seed=seed, jobs=jobs), tmp_path / "m.kgb").read_bytes()
        for seed, jobs in ((0, 1), (0, 2), (1, 2))
    )
    assert first == second != other


def test_one_picture_is_enough_to_segment_another(tmp_path):
    run = train("segment", write_masks(tmp_path / "data", count=1), tmp_path / "run")
    result = Pipeline(export_bundle(run, tmp_path / "m.kgb")).segment(surface(np.random.default_rng(0), CLASSES[0]))
    assert max(result.shares, key=result.shares.get) == CLASSES[0]


@pytest.mark.parametrize("size", [(1, 1), (1, 900), (700, 2), (97, 131), (720, 1280)])
def test_any_size_gets_a_mask_of_its_own(stills_bundle, size):
    image, truth = landscape(np.random.default_rng(0), ["sky", "grass"], size)
    pipeline = Pipeline(stills_bundle, ["image", "segment"])
    labels, segments = pipeline.push(image, 0)
    assert (segments.mask.shape, sum(segments.shares.values())) == (size, pytest.approx(1))
    assert sum(labels.scores.values()) == pytest.approx(1)
    assert min(size) < 97 or (segments.mask == truth).mean() > 0.9
    kept = segments.mask.copy()
    pipeline.segment(255 - image)
    assert (segments.mask == kept).all()


def test_held_out_outputs_never_saw_their_group():
    rng = np.random.default_rng(0)
    bags, targets = rng.integers(256, size=(40, 1, 300), dtype=np.uint8), np.eye(2, dtype=bool)[np.arange(40) % 2]
    bags, targets = bags.repeat(3, axis=0), targets.repeat(3, axis=0)  # Noise, three copies of each.
    with start_workers(1) as workers:
        grouped, mixed = (
            fit_bags(bags, targets, np.ones(120), folds_of(targets, list(map(str, groups))), workers)[1]
            for groups in (np.arange(120) // 3, np.arange(120))
        )
        assert fit_bags(bags, targets, np.ones(120), folds_of(targets, ["one"] * 120), workers)[1] is None
    assert (grouped.argmax(axis=1) == targets.argmax(axis=1)).mean() < 0.75
    assert (mixed.argmax(axis=1) == targets.argmax(axis=1)).mean() > 0.95


def test_a_rare_label_is_spread_over_the_folds():
    targets = np.column_stack([np.ones(40, bool), np.arange(40) % 10 == 0])
    assert len(set(folds_of(targets, list(map(str, range(40))))[targets[:, 1]])) == FOLDS


@pytest.mark.parametrize(("balance", "winner"), [(0.0, 0), (1.0, 1)])
def test_balance_gives_a_shared_leaf_to_the_rare_class(balance, winner):
    leaves, labels = np.repeat([[0], [1], [1]], [9000, 700, 300], axis=0), np.repeat([0, 1], [9700, 300])
    given = leaves.astype(np.uint16), labels.astype(np.uint8), np.arange(10_000)
    assert fit_votes(*given, (2, 2), balance, np.random.default_rng(0)).argmax(axis=1).tolist() == [0, winner]
