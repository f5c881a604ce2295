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
