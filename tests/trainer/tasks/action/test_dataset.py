import math
import shutil
from pathlib import Path

import pytest

from kinegrove.edge.errors import InputError
from kinegrove.trainer.tasks.action.dataset import Clip, load_clips


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def sheet(folder, *rows):
    path = touch(folder, "a.mp4", "b.mp4") / "clips.csv"
    path.write_text("\n".join(["path,label,group,start,end", *rows]), encoding="utf-8")
    return path


def facts(clips):
    return [(clip.path.name, clip.label, clip.group, clip.start, clip.end) for clip in clips]


def problems(*sources, **options):
    with pytest.raises(InputError) as caught:
        load_clips(sources, **options)
    return str(caught.value).splitlines()


def test_class_folders_without_their_clutter(tmp_path):
    touch(
        tmp_path,
        "wave/day 2/手.MOV",
        "wave/b.mp4",
        "Tu\u0308r/a.ts",
        "Background/a.mkv",
        "clips.csv",
        "x.mp4",
    )
    touch(tmp_path, ".DS_Store", "wave/._b.mp4", "wave/Thumbs.db", "wave/notes.txt", "wave/.old/c.mp4")
    touch(tmp_path, "__MACOSX/wave/b.mp4", ".git/a.mp4", "wave/@eaDir/b.mp4/film.mp4")
    assert [(clip.label, clip.group) for clip in load_clips([tmp_path])] == [
        ("background", "Background/a.mkv"),
        ("T\xfcr", "T\xfcr/a.ts"),
        ("wave", "wave/b.mp4"),
        ("wave", "wave/day 2/手.MOV"),
    ]


def test_links(tmp_path):
    store, data = touch(tmp_path / "store", "w/a.mp4", "blob"), touch(tmp_path / "data", "sit/a.mp4")
    (data / "wave").symlink_to(store / "w")
    (data / "sit/b.mp4").symlink_to(store / "blob")
    (data / "sit/same.mp4").symlink_to(store / "blob")
    (data / "sit/loop").symlink_to(data / "sit")
    assert [clip.group for clip in load_clips([data])] == ["sit/a.mp4", "sit/b.mp4", "wave/a.mp4"]
    (data / "sit/c.mp4").symlink_to(store / "w/a.mp4")
    (data / "sit/gone.mp4").symlink_to(store / "gone")
    broken, twice = problems(data)
    assert "gone.mp4: leads to no file" in broken
    assert "label 'wave' here and 'sit'" in twice


def test_layout_problems_come_together(tmp_path):
    touch(tmp_path, "data/wave/notes.txt", "data/IDLE/a.mp4", "loose/a.mp4", "quiet/notes.txt")
    sources = [tmp_path / name for name in ("data", "loose", "loose/a.mp4", "absent")]
    causes = [
        "'wave' has no videos",
        "Use 'background'",
        "wave/1.mp4",
        "single video",
        "not found",
        "negatives",
    ]
    for line, cause in zip(problems(*sources, negatives=tmp_path / "quiet"), causes, strict=True):
        assert cause in line


def test_order_and_groups_do_not_depend_on_place(tmp_path, monkeypatch):
    def load(root):
        return facts(load_clips([root / "tue", root / "mon"]))

    touch(tmp_path / "one", "mon/sit/a.mp4", "mon/wave/a.mp4", "tue/wave/a.mp4", "tue/sit/b.mp4")
    monkeypatch.chdir(shutil.copytree(tmp_path / "one", tmp_path / "deep/two") / "mon")
    assert load(tmp_path / "one") == load(Path(".."))
    assert [row[2] for row in load(Path(".."))] == ["sit/b.mp4", "wave/a.mp4", "sit/a.mp4", "wave/a.mp4 (2)"]


def test_csv(tmp_path):
    rows = "b.mp4,sit,ann,,", "a.mp4,wave,,0:04,", f"{tmp_path / 'a.mp4'},sit,,,2.5", ".\\b.mp4,sit,ann,0,"
    assert facts(load_clips([sheet(tmp_path, *rows)])) == [
        ("a.mp4", "sit", "a.mp4 at 0 s", 0, 2.5),
        ("a.mp4", "wave", "a.mp4 at 4 s", 4, math.inf),
        ("b.mp4", "sit", "ann", 0, math.inf),
    ]


@pytest.mark.parametrize(
    ("second_file", "groups"),
    [
        (["b.mp4,sit,,0,1", "b.mp4,wave,,1,2"], ["a.mp4", "a.mp4", "b.mp4", "b.mp4"]),
        (["b.mp4,sit,ann,0,1", "b.mp4,sit,,1,2"], ["a.mp4 at 0 s", "a.mp4 at 1 s", "ann", "ann"]),
    ],
)
def test_ranges_are_groups_only_when_a_class_has_one_file_and_no_group_is_named(tmp_path, second_file, groups):
    clips = load_clips([sheet(tmp_path, "a.mp4,sit,,0,1", "a.mp4,wave,,1,2", *second_file)])
    assert [clip.group for clip in clips] == groups


def test_groups_across_sources(tmp_path):
    one = sheet(tmp_path / "1", "a.mp4,sit,ann,0,1", "a.mp4,sit,,1,2", "b.mp4,sit,,,")
    two = sheet(tmp_path / "2", "a.mp4,sit,ann,,", "b.mp4,sit,b.mp4,,")
    assert [clip.group for clip in load_clips([one, two, one])] == ["ann", "ann", "b.mp4 (2)", "ann", "b.mp4"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("c.mp4,wave,,,", "no file 'c.mp4'"),
        (",wave,,,", "path is blank"),
        ("b.mp4, ,,,", "label is blank"),
        ("b.mp4,Unknown,,,", "reserved"),
        ("b.mp4,a\x07b,,,", "control character"),
        (f"b.mp4,{'x' * 201},,,", "over 200"),
        ("b.mp4,Wave,,,", "label 'Wave' differs only in case from 'wave'"),
        ("b.mp4,wave,Ann,,", "group 'Ann' differs only in case"),
        ("b.mp4,wave,,3,2", "not after the start"),
        ("b.mp4,wave,,,0", "not after the start"),
        ("b.mp4,wave,,NaN,2", "not a time"),
        ("b.mp4,wave,,-1,2", "negative"),
        ("a.mp4,sit,ann,1,2", "label 'sit' here and 'wave'"),
        ("a.mp4,wave,ben,1.0,0:02", "group 'ben' here and 'ann'"),
    ],
)
def test_bad_row(tmp_path, row, cause):
    path = sheet(tmp_path, "a.mp4,wave,ann,1,2", row)
    (line,) = problems(path)
    assert line.startswith(f"{path}, line 3: ")
    assert cause in line


def test_a_blank_group_among_several_is_ambiguous(tmp_path):
    (line,) = problems(sheet(tmp_path, "a.mp4,x,ann,0,1", "a.mp4,x,ben,1,2", "a.mp4,x,,2,3"))
    assert "line 4: no group" in line


def test_problems_are_capped(tmp_path):
    lines = problems(sheet(tmp_path, *(f"{number}.mp4,wave" for number in range(50))))
    assert (len(lines), lines[-1]) == (21, "... and 30 more.")


def test_negatives_may_lie_among_the_classes(tmp_path):
    touch(tmp_path, "wave/a.mp4", "other/night/b.mp4")
    clips = load_clips([tmp_path], negatives=tmp_path / "other")
    assert [(clip.path.name, clip.label) for clip in clips] == [("a.mp4", "wave"), ("b.mp4", "background")]


def test_gaps(tmp_path):
    rows = "x,ann,1,1.3", "x,ann,2.3,9", "y,ann,3,4", "x,ben,9.9,12"
    path = sheet(tmp_path, *(f"a.mp4,{row}" for row in rows), "b.mp4,x,cy,0.5,")
    clips = load_clips([path], gaps=True)
    assert [clip for clip in clips if not clip.optional] == load_clips([path])
    assert facts(clip for clip in clips if clip.optional) == [
        ("a.mp4", "background", "ann", 0, 1),
        ("a.mp4", "background", "ann", 1.3, 2.3),
        ("a.mp4", "background", "ben", 12, math.inf),
    ]


def test_clips_in_messages():
    assert [str(Clip(Path("a.mp4"), "x", "ann", *times)) for times in ((), (1.5, 3.0), (2.0,))] == [
        "a.mp4",
        "a.mp4 (1.5 s to 3 s)",
        "a.mp4 (2 s to the end)",
    ]


def test_weizmann(real_data):
    folders, listed = (load_clips([real_data / name]) for name in ("weizmann", "weizmann/clips.csv"))
    assert [(clip.path, clip.label) for clip in folders] == [(clip.path, clip.label) for clip in listed]
    assert [len({clip.group for clip in clips}) for clips in (folders, listed)] == [90, 9]


def test_pasted_names_make_no_second_group_or_class(tmp_path):
    clips = load_clips([sheet(tmp_path, "a.mp4,wave,anna b", "b.mp4,wave,anna\xa0b\u200b")])
    assert {clip.group for clip in clips} == {"anna b"}
    assert "'wave.' looks like 'wave'" in problems(sheet(tmp_path, "a.mp4,wave", "b.mp4,wave."))[0]


def test_gaps_need_time_ranges(tmp_path):
    assert "--gaps needs time ranges" in problems(sheet(tmp_path, "a.mp4,wave", "b.mp4,clap"), gaps=True)[0]
