"""Image labels and segments on real photos."""

import json

import pytest

from kinegrove import train


@pytest.mark.parametrize(
    ("task", "source", "measure", "floor"),
    [
        ("image", "{}_themes.csv", "top1", 0.71),
        ("image", "{}_tags.csv", "mean_ap", 0.82),
        ("segment", "{}", "mean_iou", 0.47),
    ],
)
def test_msrc(cli, real_data, tmp_path, task, source, measure, floor):
    run = train(task, real_data / "msrc" / source.format("train"), tmp_path)
    summary = json.loads(cli("eval", run, real_data / "msrc" / source.format("test"), "--json")[1])
    assert (summary["images"], summary["training"]["images"]) == (231, 3)  # Two copies, and a second exposure.
    assert summary[measure] >= floor
