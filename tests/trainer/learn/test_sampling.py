import numpy as np
from hypothesis import given

from kinegrove.trainer.learn.sampling import Reservoir, share_out
from kinegrove.trainer.learn.splits import assign_folds
from tests.seeds import rngs


def test_a_reservoir_samples_the_whole_stream_evenly_and_in_order():
    kept = []
    for seed in range(100):
        sample = Reservoir(10, np.random.default_rng(seed))
        for batch in np.arange(250, dtype=np.uint8).reshape(50, 5, 1):
            if (wanted := sample.admit(5)).size:
                sample.add(batch[wanted])
        kept.append(sample.rows(1)[:, 0].astype(int))
    assert np.shape(kept) == (100, 10)
    assert (np.diff(kept) > 0).all()
    assert np.histogram(kept, 5, (0, 250))[0].min() > 160


def test_a_long_class_cannot_crowd_out_a_short_one():
    wanted, labels = np.array([30.0, 10, 30_000, 10_000]), np.array([0, 0, 1, 1])
    assert share_out(1040, wanted, labels).tolist() == [30, 10, 750, 250]
    assert share_out(10**6, wanted, labels).tolist() == wanted.tolist()


@given(rngs)
def test_a_group_is_never_split_and_no_fold_is_empty(rng):
    labels, groups = rng.integers(4, size=40).astype(str), rng.integers(rng.integers(2, 30), size=40).astype(str)
    count = rng.integers(1, len(set(groups)) + 1)
    folds = assign_folds(labels, groups, count)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) == set(range(count))


def test_folds_share_out_each_class():
    folds = assign_folds(list("aaaabbbb"), list("12345678"), 4)
    assert sorted(folds[:4]) == sorted(folds[4:]) == [0, 1, 2, 3]
