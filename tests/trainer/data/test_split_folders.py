import pytest

from kinegrove.edge.errors import InputError
from kinegrove.trainer.data.split_folders import scoring_split, training_split


def lay_out(folder, *files):
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


@pytest.mark.parametrize(
    ("files", "learned", "scored"),
    [
        (["train/a/1.jpg", "val/a/1.jpg", "test/a/1.jpg", "README.txt"], "train", "test"),
        (["Train/a/1.mp4", "VALID/a/1.mp4", "runs/x/y"], "Train", "VALID"),
        (["train/a/1.jpg", "test/1.jpg"], "train", "test"),
        (["train/images/1.jpg", ".git/x/y"], "train", "train"),
        (["train/1.jpg", "test/1.jpg"], "", ""),
        (["train/monday/1.jpg", "bus/monday/1.jpg"], "", ""),
    ],
)
def test_splits_are_told_from_classes(tmp_path, files, learned, scored):
    folder = lay_out(tmp_path, *files)
    assert (training_split(folder, print), scoring_split(folder, print)) == (folder / learned, folder / scored)


def test_nothing_is_learned_from_a_test_split(tmp_path):
    with pytest.raises(InputError, match="has no train folder"):
        training_split(lay_out(tmp_path, "test/a/1.jpg", "val/a/1.jpg"), print)
