import pytest

from kinegrove.edge.errors import InputError
from kinegrove.trainer.tasks.action.dataset import load_clips
from kinegrove.trainer.tasks.action.kth import LISTING, read_listing

TEXT = """Training:   person11, 12

person01_boxing_d1\t\tframes\t1-95, 96-185
person01_boxing_d2\t\tframes\t1-10
person02_running_d4    \tframes\t310-358, 224-274
person13_handclapping_d3\t*missing*
"""


def download(folder, text, *videos):
    (folder / LISTING).write_text(text, newline="\r\n")
    for video in videos:
        (folder / video).parent.mkdir(exist_ok=True)
        (folder / video).touch()
    return folder


@pytest.mark.parametrize("folders", [("boxing/", "running/"), ("", "")])
def test_ranges_pick_exactly_the_listed_frames(tmp_path, folders):
    videos = folders[0] + "person01_boxing_d1_uncomp.avi", folders[1] + "person02_running_d4.mp4"
    clips = load_clips([download(tmp_path, TEXT, *videos)])
    assert [
        (clip.label, clip.group, [n for n in range(1, 400) if clip.start <= (n - 1) / 25 < clip.end]) for clip in clips
    ] == [
        ("boxing", "person01", [*range(1, 96)]),
        ("boxing", "person01", [*range(96, 186)]),
        ("running", "person02", [*range(224, 275)]),
        ("running", "person02", [*range(310, 359)]),
    ]


def test_damaged_rows_and_unlisted_videos(tmp_path):
    text = TEXT + "person03_boxing_d1 frames 9-2\nperson03_boxing_d2 frames 1-5, 7\n"
    with pytest.raises(InputError, match=r"line 7: .*\n.*line 8: .*\n.*mine.avi: not listed"):
        load_clips([download(tmp_path, text, "boxing/mine.avi")])


def test_no_listed_range_is_no_data(tmp_path):
    with pytest.raises(InputError, match="No clips"):
        load_clips([download(tmp_path, TEXT, "person13_handclapping_d3_uncomp.avi")])


def test_the_published_list(real_data):
    problems = []
    ranges = read_listing(real_data / "kth-sample" / LISTING, problems)
    assert (problems, len(ranges), sum(map(len, ranges.values()))) == ([], 600, 2391)
    assert ranges["person13_handclapping_d3"] == []
    clips = load_clips([real_data / "kth-sample"])
    assert (len(clips), {clip.group for clip in clips}) == (44, {"person01", "person15"})


def test_a_name_is_read_in_any_case_and_only_once(tmp_path):
    problems = []
    ranges = read_listing(download(tmp_path, TEXT + "Person01_boxing_d2 frames 20-30") / LISTING, problems)
    assert ranges["person01_boxing_d2"] == [(0, 9.5 / 25)]
    assert ["line 7: person01_boxing_d2 is listed twice" in each for each in problems] == [True]
