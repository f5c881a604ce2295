"""The command `demo`. Its files are of the kinds that users make too, so it knows its own by their digests."""

import json
import tempfile
from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path

from kinegrove import _workstation
from kinegrove._cli.run import run_with
from kinegrove._cli.run_options import RunOptions
from kinegrove._cli.shared import say
from kinegrove.edge.errors import InputError
from kinegrove.edge.tasks import ACTION
from kinegrove.export.container import replace_file
from kinegrove.export.run_folder import FILE, load_run
from kinegrove.firmware_runner.files.outputs import check_outputs, ends
from kinegrove.trainer.jobs.cache import file_digest
from kinegrove.trainer.tasks.action.figures import (
    ACTIONS,
    PEOPLE,
    SHOW_FRAMES,
    data_set_rows,
    write_data_set,
    write_show,
)

RECORD = ".kinegrove-demo"  # A title, and then the digest of each file.
TITLE = "Files that `kinegrove demo` wrote, and may replace:"
MANIFEST, SHOW, CHECKPOINT, MODEL = "clips/clips.csv", "new-person.mp4", f"run/{FILE}", "model.kgb"
RESULTS, LOG, ANNOTATED = "results.jsonl", "fps.jsonl", "annotated.mp4"
CLIPS = [f"clips/{path}" for path, *_ in data_set_rows()[1:]]
FILES = (*CLIPS, MANIFEST, SHOW, CHECKPOINT, MODEL, RESULTS, LOG, ANNOTATED)  # In the order of their making.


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
    speed = _last_line(output / LOG)["compute_fps"]
    say(f"Recognition ran at {speed:,.0f} frames a second. Watch {output / ANNOTATED}.")
    say(f"The clips, {MODEL}, {RESULTS} and {LOG} lie beside it.")
    say("Drawn figures are easy: they say nothing of real accuracy.")


def _make(folder: Path) -> None:
    say("1/4 Drawing clips of moving figures")
    manifest = write_data_set((folder / MANIFEST).parent)
    write_show(folder / SHOW)
    say("2/4 Training")
    run = _workstation.train(ACTION.name, manifest, (folder / CHECKPOINT).parent)
    say("3/4 Exporting")
    model = _workstation.export_bundle(run, folder / MODEL)
    say("4/4 Running on a figure that the model has not seen")
    results, log, annotated = folder / RESULTS, folder / LOG, folder / ANNOTATED
    run_with(RunOptions(str(folder / SHOW), model, output=results, log=log, save_video=annotated))


def _check(folder: Path) -> set[str]:
    """The digests of the files there that are to be replaced."""
    recorded = ends(folder / RECORD)[0].decode(errors="replace").splitlines() if (folder / RECORD).is_file() else []
    untouched, found = not recorded and _is_untouched(folder), set()

    def unchanged(path: Path) -> str | None:
        found.add(digest := file_digest(path))
        return None if untouched or digest in recorded else "is not from the demo, or was changed since"

    def record(_: Path) -> str | None:
        return None if recorded[:1] == [TITLE] else "is not from the demo"

    check_outputs([*((folder / name, unchanged) for name in FILES), (folder / RECORD, record)])
    return found


def _is_untouched(folder: Path) -> bool:
    """Whether a folder with no record, as 0.1.0 left it, holds the demo's clips, model and run, made in that order."""
    with suppress(OSError, InputError, ValueError, LookupError, TypeError):
        *steps, results, log, annotated = ((folder / name).stat().st_mtime for name in FILES)
        trained = load_run((folder / CHECKPOINT).parent)["provenance"][ACTION.name]
        return bool(
            sorted([*steps, results, log]) == [*steps, results, log]
            and abs(annotated - log) < 5  # Seconds. They were closed together.
            and (folder / MANIFEST).read_text(encoding="utf-8").split() == [",".join(row) for row in data_set_rows()]
            and (trained["preset"], trained["seed"], trained["clips"]) == ("default", 0, dict.fromkeys(ACTIONS, PEOPLE))
            and _last_line(folder / LOG)["frames"] == SHOW_FRAMES
        )
    return False


def _last_line(log: Path) -> dict[str, float]:
    return dict(json.loads(ends(log)[1].splitlines()[-1]))
