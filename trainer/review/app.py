"""The routes of the review page."""

import math
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.sinks.clips.record import read_record
from kinegrove.trainer.data.image_files import read_image
from kinegrove.trainer.review import frames, guard
from kinegrove.trainer.review.decisions import Decisions
from kinegrove.trainer.review.evidence import Box, Raised, drawn, evidence
from kinegrove.trainer.review.library import Item, Library
from kinegrove.trainer.review.model import Model
from kinegrove.trainer.review.playback import ENCODERS, SECONDS, Footage, segment
from kinegrove.trainer.review.timeline import MOST_SECONDS, Timeline
from kinegrove.trainer.review.training_job import TrainingJob
from kinegrove.trainer.review.undo import Stale

MOST_BODY_BYTES = 2 << 20
TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}  # Windows' own table is often wrong.
PAGE = Path(__file__).with_name("page")

Json = dict[str, Any]


def _asked(key: str, kind: type, default: Any = None) -> Any:
    """A field of the request's JSON."""
    body = request.get_json()
    if not isinstance(body, dict) or not isinstance(value := body.get(key) or default, kind):
        raise InputError(f"The request lacks its `{key}`.")
    return value


def _clip_event(path: Path, snippet: float) -> Json:
    record = read_record(path)
    boxes = [Box(each.time, each.tracker_id, each.xyxy, each.label) for each in record.boxes]
    event = Raised(record.type, record.label, record.tracker_id, record.start, record.end, record.confidence)
    points = [(x / record.size[0], y / record.size[1]) for x, y in record.points]
    shown = {"boxes": [drawn(box, record.size) for box in boxes], "points": points}
    return evidence(event, boxes, snippet, record.seconds) | shown


def make_app(library: Library, model: Model | None, training: TrainingJob, fps: float | None) -> Flask:
    """Refuses a label file that it could not change safely."""
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MOST_BODY_BYTES
    app.before_request(guard.check_request)
    app.after_request(guard.add_headers)
    decisions = Decisions(model.action.classes if model and model.action else ())
    corrections = frames.Corrections()
    decisions.ranges(library.items.values())
    open_footage, encode, timeline_of = lru_cache(256)(Footage.open), lru_cache(48)(segment), lru_cache(8)(Timeline)

    def find(number: str) -> Item:
        item = library.items.get(number)
        if item is None or not library.holds(item.video) or (item.record and item.record.is_symlink()):
            abort(404, "That video is no longer here.")
        return item

    def find_still(number: str) -> frames.Still:
        still = library.stills.get(number)
        if still is None or not library.holds(still.image) or not library.holds(still.file):
            abort(404, "That frame is no longer here, or lies outside the folders given.")
        return still

    def footage_of(item: Item) -> Footage:
        status = item.video.stat()
        return open_footage(item.video, (status.st_size, status.st_mtime_ns), fps)

    def standing(item: Item) -> Json:
        return {"id": item.id, "ranges": decisions.ranges([item]).get(item.id, []), "classes": decisions.classes()}

    @app.errorhandler(HTTPException)
    @app.errorhandler(InputError)
    @app.errorhandler(OSError)
    def refuse(error: Exception) -> tuple[Json, int]:
        if isinstance(error, HTTPException):
            return {"error": error.description}, error.code or 500
        if isinstance(error, OSError):
            fix = " Close any program that holds it, or review a copy in a folder of your own." * isinstance(
                error, PermissionError
            )
            return {"error": f"{error.filename}: {error.strerror}.{fix}"}, 500
        return {"error": str(error)}, 409 if isinstance(error, Stale) else 400

    @app.get("/")
    @app.get("/page/<name>")
    def page(name: str = "index.html") -> Response:
        if name not in {path.name for path in PAGE.iterdir()}:
            abort(404)
        return Response((PAGE / name).read_bytes(), mimetype=TYPES[Path(name).suffix])

    @app.get("/library")
    def listing() -> Json:
        library.scan()
        items = list(library.items.values())
        raised = (item.summary["label"] for item in items if item.summary.get("type") in ("event", "near_miss"))
        return {
            "items": [item.summary for item in items] + [still.summary for still in library.stills.values()],
            "ranges": decisions.ranges(items),
            "classes": decisions.classes(raised),
            "problems": library.problems,
            "model": model and model.bundle.name,
            "lacks_data": bool(model and model.action and not (training.origin.data or training.origin.labels)),
            "segment_seconds": SECONDS,
        }

    @app.get("/items/<number>")
    def details(number: str) -> Json:
        item = find(number)
        footage = footage_of(item)
        event = item.record and _clip_event(item.record, model.snippet if model else 1.0)
        return standing(item) | {"size": footage.size, "seconds": footage.seconds, "event": event}

    @app.get("/items/<number>/segments/<int:part>.<codec>")
    def video(number: str, part: int, codec: str) -> Response:
        if codec not in ENCODERS or part * SECONDS > MOST_SECONDS:
            abort(404)
        return Response(encode(footage_of(find(number)), part, codec), mimetype="video/mp4")

    @app.get("/items/<number>/timeline/<any(old, new):which>/<int:motion>/<int:events>")
    def timeline(number: str, which: str, motion: int, events: int) -> Json:
        chosen = training.result.model if which == "new" and training.result else model
        return timeline_of(footage_of(find(number)), chosen).more(motion, events)

    @app.post("/items/<number>/ranges")
    def change(number: str) -> Json:
        item, add = find(number), _asked("add", list, [])
        if not all(isinstance(each, dict) for each in add):
            raise InputError("`add` is a list of ranges.")
        token, added = decisions.change(item, _asked("remove", str, "") or None, add)
        return {"undo": token, "added": added} | standing(item)

    @app.post("/undo")
    def undo() -> Json:
        still = corrections.undo(token := _asked("token", str))
        return frames.standing(still) if still else standing(decisions.undo(token))

    @app.get("/frames/<number>")
    def frame(number: str) -> Json:
        return frames.standing(find_still(number))

    @app.get("/frames/<number>/image")
    def picture(number: str) -> Response:
        return Response(cv2.imencode(".jpg", read_image(find_still(number).image))[1].tobytes(), mimetype="image/jpeg")

    @app.post("/frames/<number>/boxes")
    def correct(number: str) -> Json:
        still, flags = find_still(number), (_asked(key, bool, False) for key in ("everywhere", "checked"))
        remove, add = _asked("remove", str, ""), _asked("add", dict, {}) or None
        return corrections.change(still, remove, add, *flags) | frames.standing(still)

    @app.get("/training")
    def progress() -> Json:
        status = training.status()
        return status | {
            "videos": {str(item.video): item.id for item in library.items.values()} if status["scores"] else {}
        }

    @app.post("/training")
    def train() -> Json:
        items = library.items.values()
        cuts = {item.video: item.whence for item in items}
        files = sorted({path for item in items for path in item.label_files})
        training.start(files, lambda video: cuts.get(video, (video, 0, math.inf)))
        return progress()

    @app.post("/training/stop")
    def stop() -> Json:
        training.stop()
        return progress()

    @app.post("/export")
    def export() -> Json:
        training.export(_asked("model", str))
        return progress()

    return app
