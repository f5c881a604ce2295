import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PAGES = [*MANUAL, ROOT / "CHANGELOG.md"]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def prose(page):
    return re.sub("```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    titles = re.findall("^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def test_the_python_page_runs_as_written(clips, tmp_path, monkeypatch, capsys):
    (tmp_path / "clip.mp4").write_bytes((clips.parent / "sweep/0.mp4").read_bytes())
    (tmp_path / "clips.csv").write_text(clips.read_text().replace("\n", f"\n{clips.parent}/"))
    monkeypatch.chdir(tmp_path)
    exec(blocks(ROOT / "docs/python.md", "python")[0], {})
    assert "'label': 'sweep'" in capsys.readouterr().out


def test_the_readme_runs_as_written(clips, tmp_path, monkeypatch, cli):
    """`.ci/run` itself runs the commands that install or pack."""
    shutil.copytree(clips.parent, tmp_path / "clips", ignore=shutil.ignore_patterns("*.csv"))
    shutil.copy(clips.parent / "sweep/0.mp4", tmp_path / "video.mp4")
    monkeypatch.chdir(tmp_path)
    for line in "".join(blocks(ROOT / "README.md", "sh")).splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "kinegrove":
            assert cli(*arguments)[0] == 0, line
    assert "sweep" in {json.loads(line).get("label") for line in Path("results.jsonl").read_text().splitlines()}
    assert json.loads(Path("fps.jsonl").read_text().splitlines()[-1])["final"]


def test_the_counting_page_runs_as_written(real_data, tmp_path, monkeypatch, cli, capfd):
    page = ROOT / "docs/counting.md"
    shutil.copy(real_data / "tracks/campus.mp4", tmp_path / "door.mp4")
    (tmp_path / "door.toml").write_text(blocks(page, "toml")[0])
    monkeypatch.chdir(tmp_path)
    for line in "".join(blocks(page, "sh")).splitlines():
        assert cli(*shlex.split(line)[1:])[0] == 0, line
    counts, stays = (
        list(map(json.loads, Path(name).read_text().splitlines())) for name in ("counts.jsonl", "stays.jsonl")
    )
    assert {each.get("zone", "") or each.get("line") for each in counts} == {None, "porch", "gate"}
    assert min(each["seconds"] for each in stays if "seconds" in each) >= 1
    exec(blocks(ROOT / "docs/python.md", "python")[1], {})
    assert str([each["counts"] for each in counts if "counts" in each][-1]) in capfd.readouterr().out


def test_the_first_page_runs_as_written(clips, tmp_path, monkeypatch, cli):
    """`.ci/run` itself runs the demo."""
    shutil.copy(clips.parent / "sweep/0.mp4", tmp_path / "video.mp4")
    monkeypatch.chdir(tmp_path)
    command = blocks(ROOT / "docs/first-run.md", "sh")[-1]
    assert cli(*shlex.split(command)[1:])[0] == 0
    types = {json.loads(line)["type"] for line in Path("results.jsonl").read_text().splitlines()}
    assert {"action", "detections"} <= types
    assert Path("seen.mp4").stat().st_size


def test_the_manual_stays_short():
    words = {page.name: len(page.read_text(encoding="utf-8").split()) for page in MANUAL}
    assert sum(words.values()) <= 25_000, words


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_within_the_manual_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^#)]*)#?([^)]*)\)", prose(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
