from pathlib import Path


def test_the_python_page_runs_as_written(clips, tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[1] / "docs/python.md").read_text(encoding="utf-8")
    (tmp_path / "clip.mp4").write_bytes((clips.parent / "sweep/0.mp4").read_bytes())
    (tmp_path / "clips.csv").write_text(clips.read_text().replace("\n", f"\n{clips.parent}/"))
    monkeypatch.chdir(tmp_path)
    exec(page.split("```python")[1].split("```")[0], {})
    assert "'label': 'sweep'" in capsys.readouterr().out
