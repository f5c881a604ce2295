"""The command `demo`. Its files are of the kinds that users make too, so it knows its own by their digests."""

import json
import tempfile
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from kinegrove import _workstation
from kinegrove._cli.run import run_with
from kinegrove._cli.run_settings import gather
from kinegrove._cli.shared import say
from kinegrove.edge.errors import InputError
from kinegrove.edge.results import Event
from kinegrove.edge.tasks import ACTION
from kinegrove.edge.tracking.layout import Layout
from kinegrove.export.container import replace_file
from kinegrove.export.run_folder import FILE, load_run
from kinegrove.firmware_runner.files.outputs import check_outputs, ends
from kinegrove.firmware_runner.messages import shell_word
from kinegrove.trainer.jobs.cache import file_digest
from kinegrove.trainer.tasks.action.demo_videos import PEOPLE, ZONES, data_set_rows, write_data_set, write_scene
from kinegrove.trainer.tasks.action.figures import ACTIONS

RECORD = ".kinegrove-demo"  # A title, and then the digest of each file.
TITLE = "Files that `kinegrove demo` wrote, and may replace:"
MANIFEST, CHECKPOINT, MODEL = "clips/clips.csv", f"run/{FILE}", "model.kgb"
SCENE, SETTINGS = "scene.mp4", "scene.toml"
RESULTS, LOG, ANNOTATED = "results.jsonl", "fps.jsonl", "annotated.mp4"
CLIPS = [f"clips/{path}" for path, *_ in data_set_rows()[1:]]
FILES = (*CLIPS, MANIFEST, SCENE, SETTINGS, CHECKPOINT, MODEL, RESULTS, LOG, ANNOTATED)
# What 0.1.0 made, in that order, and the frames that it ran on. It left no record.
FIRST_FILES, FIRST_FRAMES = (*CLIPS, MANIFEST, "new-person.mp4", CHECKPOINT, MODEL, RESULTS, LOG, ANNOTATED), 550


def add_arguments(parser: ArgumentParser) -> None:
    folder = Path("kinegrove-demo")
    parser.add_argument("-o", "--output", type=Path, default=folder, metavar="DIR", help=f"default: {folder}")


def main(output: Path) -> None:
    """All is made aside, so that an interrupted demo leaves nothing that the next would take for the user's."""
    _check(output)
    with tempfile.TemporaryDirectory() as scratch:
        _make(aside := Path(scratch))
        earlier, new = _check(output), {file_digest(aside / name) for name in FILES}
        replace_file(output / RECORD, "\n".join([TITLE, *sorted(earlier | new), ""]).encode())
        for name in FILES:
            replace_file(output / name, (aside / name).read_bytes())
    say("\n".join(["", *_story(output / RESULTS), ""]))
    speed = _last_line(output / LOG)["compute_fps"]
    say(f"Recognition ran at {speed:,.0f} frames a second. Watch {output / ANNOTATED}.")
    say(f"The clips, {MODEL}, {RESULTS} and {LOG} lie beside it.")
    say(f"To run it again: kinegrove run --config {shell_word(output / SETTINGS)} --events-only")
    say("Drawn figures are easy: they say nothing of real accuracy.")


def _make(folder: Path) -> None:
    say("1/4 Drawing clips of moving figures")
    manifest = write_data_set((folder / MANIFEST).parent)
    write_scene(folder / SCENE)
    settings = f'source = "{SCENE}"', f'model = "{MODEL}"', *Layout(zones=ZONES).settings(), ""
    (folder / SETTINGS).write_text("\n".join(settings), encoding="utf-8")
    say("2/4 Training")
    run = _workstation.train(ACTION.name, manifest, (folder / CHECKPOINT).parent)
    say("3/4 Exporting")
    _workstation.export_bundle(run, folder / MODEL)
    say("4/4 Running on a scene of figures that the model has not seen")
    outputs = {"output": folder / RESULTS, "log": folder / LOG, "save_video": folder / ANNOTATED}
    run_with(gather(folder / SETTINGS, outputs))


def _story(results: Path) -> Iterator[str]:
    """A line for each event, in the order of their starts: when, who, what and where."""
    events = [line for line in map(json.loads, results.read_bytes().splitlines()) if line["type"] == Event.TYPE]
    for number, start in enumerate(events):
        if start["state"] == "start":
            end = next(each for each in events[number + 1 :] if each["tracker_id"] == start["tracker_id"])
            where = [f"in zone {name}" for name in start["zones"]]
            where += [f"into zone {name}" for name in end["zones"] if name not in start["zones"]]
            when = f"{start['time']:4.1f} to {end['time']:4.1f} s"
            yield " ".join([f"{when}: #{start['tracker_id']} {start['label']}", *where])


def _check(folder: Path) -> set[str]:
    """The digests of the files there that are to be replaced."""
    recorded = ends(folder / RECORD)[0].decode(errors="replace").splitlines() if (folder / RECORD).is_file() else []
    untouched = {folder / name for name in FIRST_FILES} if not recorded and _is_untouched(folder) else set()
    found = set()

    def unchanged(path: Path) -> str | None:
        found.add(digest := file_digest(path))
        return None if path in untouched or digest in recorded else "is not from the demo, or was changed since"

    def record(_: Path) -> str | None:
        return None if recorded[:1] == [TITLE] else "is not from the demo"

    check_outputs([*((folder / name, unchanged) for name in FILES), (folder / RECORD, record)])
    return found


def _is_untouched(folder: Path) -> bool:
    """Whether a folder with no record, as 0.1.0 left it, holds the demo's clips, model and run, made in that order."""
    with suppress(OSError, InputError, ValueError, LookupError, TypeError):
        *steps, results, log, annotated = ((folder / name).stat().st_mtime for name in FIRST_FILES)
        trained = load_run((folder / CHECKPOINT).parent)["provenance"][ACTION.name]
        return bool(
            sorted([*steps, results, log]) == [*steps, results, log]
            and abs(annotated - log) < 5  # Seconds. They were closed together.
            and (folder / MANIFEST).read_text(encoding="utf-8").split() == [",".join(row) for row in data_set_rows()]
            and (trained["preset"], trained["seed"], trained["clips"]) == ("default", 0, dict.fromkeys(ACTIONS, PEOPLE))
            and _last_line(folder / LOG)["frames"] == FIRST_FRAMES
        )
    return False


def _last_line(log: Path) -> dict[str, float]:
    return dict(json.loads(ends(log)[1].splitlines()[-1]))
