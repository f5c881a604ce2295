import numpy as np

from kinegrove import read_frames
from kinegrove.trainer.tasks.action.dataset import load_clips
from kinegrove.trainer.tasks.action.demo_videos import write_data_set
from kinegrove.trainer.tasks.action.figures import ACTIONS, draw_clip


def test_data_set(tmp_path):
    clips = load_clips([write_data_set(tmp_path / "new", people=2, seconds=0.2)])
    assert [(clip.label, clip.group) for clip in clips] == [
        (action, group) for action in sorted(ACTIONS) for group in ("person1", "person2")
    ]
    assert [clip.path for clip in load_clips([tmp_path / "new"])] == [clip.path for clip in clips]
    decoded = [frame.image for frame in read_frames(clips[0].path)]
    difference = np.subtract(decoded, list(draw_clip("jump", 0, 0.2)), dtype=int)
    assert abs(difference).mean() < 4
