"""Class folders and CSV files of images, as users make them. The reader opens no image, so the files are empty."""

import unicodedata

import pytest

from kinegrove.edge.errors import InputError
from kinegrove.trainer.problems import refuse
from kinegrove.trainer.tasks.stills.image.dataset import find_labelled


def load_images(paths, negatives=None, several=False):
    data, problems = find_labelled(paths, negatives, several)
    refuse(problems)
    return data


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def labels(data):
    rows = zip(data.pictures, data.targets, strict=True)
    return {each.path.name: [data.classes[n] for n in row.nonzero()[0]] for each, row in rows}


@pytest.fixture
def load(tmp_path):
    touch(tmp_path, "p/a.jpg", "p/b.jpg", "p/c.jpg")

    def load(text, **options):
        (tmp_path / "list.csv").write_bytes(text.encode())
        return load_images([tmp_path / "list.csv"], **options)

    return load


def test_class_folders_are_read_past_clutter(tmp_path):
    touch(tmp_path, "007/a.JPG", "007/deep/b.png", f"{unicodedata.normalize('NFD', 'Tür')}/c.webp", "notes.txt")
    touch(tmp_path, "007/._a.JPG", "007/Thumbs.db", ".DS_Store", "__MACOSX/007/a.JPG", "007/@eaDir/a.jpg")
    data = load_images([tmp_path])
    assert labels(data) == {"a.JPG": ["007"], "b.png": ["007"], "c.webp": ["Tür"]}
    assert (data.several, len(set(data.groups))) == (False, 3)


@pytest.mark.parametrize(
    "text",
    [
        "path,label\np/a.jpg,open door\np/b.jpg,1.0\np/c.jpg,NA\n",
        "path,label\np/a.jpg,open\u00a0door\np/b.jpg,1.0\u200b\np/c.jpg,NA\n",
        "\ufeffLabel; Path ;note\r\n1.0; p\\b.jpg;\r\n;;\r\nopen door ;p\\a.jpg;x\r\nNA;p/c.jpg;",
        'Doors\n\npath\tlabel\n"p/a.jpg"\t"open door"\np/b.jpg\t1.0\np/c.jpg\tNA\n./p/../p/a.jpg\topen door\n',
    ],
)
def test_a_csv_file_gives_the_same_however_it_is_saved(load, text):
    data = load(text)
    assert (labels(data), data.several) == ({"a.jpg": ["open door"], "b.jpg": ["1.0"], "c.jpg": ["NA"]}, False)


def test_a_path_on_several_rows_has_several_labels_and_a_blank_one_has_none(load):
    data = load("path,label,group\np/a.jpg,sky,\np/b.jpg,sky,mon\np/a.jpg,cow,mon\np/c.jpg,,\n")
    assert (labels(data), data.several) == ({"a.jpg": ["cow", "sky"], "b.jpg": ["sky"], "c.jpg": []}, True)
    assert data.groups[0] == data.groups[1] == "mon" != data.groups[2]


def test_negatives_are_background_or_have_no_label(load, tmp_path):
    empty = touch(tmp_path / "empty", "e.png")
    one = load("path,label\np/a.jpg,cow\np/b.jpg,Background\n", negatives=empty)
    assert labels(one) == {"a.jpg": ["cow"], "b.jpg": ["background"], "e.png": ["background"]}
    assert labels(load("path,label\np/a.jpg,cow\np/a.jpg,sky\n", negatives=empty))["e.png"] == []
    assert load_images([tmp_path], empty).classes == ["background", "p"]
    with pytest.raises(InputError, match="is among --negatives"):
        load("path,label\np/a.jpg,cow\n", negatives=tmp_path / "p")


def test_names_with_commas_and_spaces_are_no_lists(load):
    data = load('path,label\np/a.jpg,"Smith, John"\np/b.jpg,hot dog\np/c.jpg,dog\n')
    assert data.classes == ["Smith, John", "dog", "hot dog"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("p/a.jpg,cow\np/b.jpg,", "line 3: the label is blank"),
        ("p/a.jpg,cow\np/b.jpg,Cow", "line 3: the label 'Cow' differs only in case"),
        ("p/a.jpg,cow\np/b.jpg,cow.", "line 3: the label 'cow.' looks like 'cow'"),
        ("p/a.jpg,cow\np/b.jpg,\uff43\uff4f\uff57", "line 3: .* looks like 'cow'"),
        ("p/a.jpg,cow\np/a.jpg,s\x1bky\np/b.jpg,", "line 3: .* control character.*$"),
        ("p/x.jpg,cow\np/y.jpg,sky", r"line 2: no file 'p/x.jpg'.*\n.*line 3: no file 'p/y.jpg'"),
        ("p/a.jpg,cow;sky", "line 2: 'cow;sky' looks like a list"),
        ("p/a.jpg,\"['cow']\"", "line 2: .* looks like a list"),
        ('p/a.jpg,cow\np/b.jpg,"cow, sky"', "line 3: 'cow, sky' looks like a list"),
        ("p/a.jpg,cow\np/b.jpg,sky\np/c.jpg,sky cow", "line 4: 'sky cow' looks like a list"),
        ("p/a.jpg,cow\np/b.jpg,cow,sky", "line 3: 3 cells under 2 column names"),
    ],
)
def test_a_doubtful_row_is_refused_by_its_line(load, rows, message):
    with pytest.raises(InputError, match=message):
        load(f"path,label\n{rows}\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,label,label 2\np/a.jpg,cow,sky", "'label 2' would be ignored"),
        ("path,label,group\np/a.jpg,cow,1\np/a.jpg,sky,2", "line 3: the same image has the group '2'"),
        ("path,cow,sky\np/a.jpg,1,0", "no header with the columns path and label"),
    ],
)
def test_columns_that_would_be_misread_are_refused(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


@pytest.mark.parametrize(
    ("files", "source", "message"),
    [
        (["a.jpg"], ".", "no class folders"),
        (["cow/a.jpg", "sky/notes.txt"], ".", "sky: holds no image. Add some of the class 'sky'"),
        (["cow/a.jpg", "sky/a.mp4"], ".", "sky: holds videos"),
        (["images/a.jpg", "masks/a.png"], ".", "as the task segment takes them"),
        (["coco.json"], "coco.json", "neither a folder nor a CSV"),
        ([], "absent", "not found"),
    ],
)
def test_another_layout_is_refused_with_its_cause(tmp_path, files, source, message):
    with pytest.raises(InputError, match=message):
        load_images([touch(tmp_path, *files) / source])
