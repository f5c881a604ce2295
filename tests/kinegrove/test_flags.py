import pytest

from kinegrove._cli import _Parser, build_parser


@pytest.mark.parametrize(
    ("words", "flag"),
    [
        ("run a.mp4 --model a.kgb --model b.kgb", "--model"),
        ("run a.mp4 -o a --output=b", "-o/--output"),
        ("run a.mp4 --mqtt me:hunter2@127.0.0.1 --mqtt hunter2", "--mqtt"),
        ("run --config a.toml a.mp4 --config a.toml", "--config"),
        ("train action data -o run --seed 0 --seed 1", "--seed"),  # The first is the default.
        ("record a.mp4 --label wave -oa -ob", "-o/--output"),
        ("export run -o a.kgb --onnx a --onnx b", "--onnx"),
    ],
)
def test_a_flag_with_one_value_is_refused_the_second_time(cli, tmp_path, monkeypatch, words, flag):
    monkeypatch.chdir(tmp_path)
    code, _, error = cli(*words.split())
    assert (code, f"{flag}: it is given twice" in error, "hunter2" in error) == (2, True, False)
    assert not list(tmp_path.iterdir())


def test_switches_and_lists_may_be_repeated_and_a_parser_used_again():
    parser = build_parser("run")
    for model in "ab":
        assert parser.parse_args(["run", "--live", "--live", "--model", model]).model.name == model
    parser = _Parser()
    parser.add_argument("--zone", action="append")
    assert parser.parse_args(["--zone", "a", "--zone", "b"]).zone == ["a", "b"]


@pytest.mark.parametrize(
    ("words", "question"),
    [
        ("run a.mp4 --task pose", "Did you mean --tasks?"),
        ("run --zones=a=1,2 a.mp4 --save_video b.mp4", "Did you mean --zone and --save-video?"),
        ("run a.mp4 --out a.jsonl", "Did you mean --output?"),
        ("run a.mp4 -model a.kgb", "Did you mean --model?"),
        ("train action clips -o run --sede 1", "Did you mean --seed?"),
        ("run a.mp4 --verbose", None),
        ("run a.mp4 tasks", None),
    ],
)
def test_an_unknown_flag_gets_the_nearest_and_its_commands_help(cli, words, question):
    code, _, error = cli(*words.split())
    refusal, *rest = error.splitlines()
    assert (code, "unrecognized arguments" in refusal) == (2, True)
    assert rest == [*filter(None, [question]), f"See `kinegrove {words.split()[0]} --help`."]


@pytest.mark.parametrize("address", ["127.0.0.1:554/hunter2", "me:hunter2@127.0.0.1/live"])
@pytest.mark.parametrize("words", ["run {}", "run --config etc/run.toml", "record {} --label wave -o data"])
def test_an_address_without_a_scheme_is_no_missing_file(cli, tmp_path, monkeypatch, words, address):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/run.toml").write_text(f'source = "{address}"')
    code, _, error = cli(*words.format(address).split())
    assert (code, "lacks a scheme" in error, "hunter2" in error) == (2, True, False)


@pytest.mark.parametrize("words", ["inspect {}", "run a.mp4 --config {}", "run a.mp4 {}", "eval starter {}"])
def test_nor_is_its_password_shown_where_a_path_is_wanted(cli, words):
    code, _, error = cli(*words.format("me:hunter2@127.0.0.1/live").split())
    assert (code, "hunter2" in error) == (2, False)
