"""One page that needs no other file: suggestions, headline figures, and then sections."""

import base64
import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

from kinegrove.export.container import replace_file
from kinegrove.firmware_runner.files.outputs import ends
from kinegrove.trainer.data.paths import absolute
from kinegrove.trainer.report.markup import Content, Markup, tag

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{}'"
CLASSES, MISTAKES, DETAILS = range(3)  # The places of sections, in their order on the page.
TITLE = "kinegrove report: "


def report_page(path: Path) -> str | None:
    """The kind of output."""
    head, _ = ends(path)
    return None if head.startswith(b"<!doctype html>") and f"<title>{TITLE}".encode() in head else "is not a report"


@dataclass
class Report:
    """`facts` name what was scored."""

    task: str
    path: Path
    facts: dict[str, str]
    provenance: object = None  # The model's, as its bundle has it.
    model: Path | None = None  # None in cross-validation.
    figures: dict[str, str] = field(default_factory=dict)
    _advice: list[Markup] = field(default_factory=list)
    _sections: list[tuple[int, Markup]] = field(default_factory=list)
    _root: str = ""

    def reads(self, paths: Sequence[Path]) -> None:
        """Name the data's files, before any is scored."""
        try:
            self._root = os.path.commonpath({absolute(path.parent) for path in paths})
        except ValueError:  # No file, or several drives.
            return
        self.facts["Files in"] = self._root

    def file_name(self, path: Path) -> str:
        return os.path.relpath(path, self._root) if self._root else str(path)

    def learned(self, key: str) -> dict[str, int]:
        """The training examples of each class, if the bundle tells. Nothing checks the shape of its provenance."""
        own = self.provenance
        for step in (self.task, key):
            own = own.get(step) if isinstance(own, dict) else None
        return {name: count for name, count in own.items() if type(count) is int} if isinstance(own, dict) else {}

    def advise(self, finding: str, remedy: str, command: Markup | None = None) -> None:
        self._advice.append(tag("li", tag("strong", finding), " ", remedy, command))

    def section(self, title: str, note: str, *content: Content, place: int = DETAILS) -> None:
        self._sections.append((place, tag("section", tag("h2", title), tag("p", note, class_="note"), content)))

    def save(self) -> None:
        if not self._advice:
            self.advise("Nothing stands out.", "Record harder cases: other places, cameras, light and distances.")
        title, script = TITLE + self.task, _asset("viewer.js")
        digest = base64.b64encode(hashlib.sha256(script.source.encode()).digest()).decode()
        head = (
            tag("meta", charset="utf-8"),
            tag("meta", http_equiv="Content-Security-Policy", content=POLICY.format(digest)),
            tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
            tag("title", title),
            tag("style", _asset("style.css")),
        )
        caution = (
            "What a model has learned from no longer tests it. If you train on any of this data, score on other data."
        )
        body = (
            tag("header", tag("h1", title), terms(self.facts.items(), "facts")),
            tag(
                "section",
                tag("h2", "What to do next"),
                tag("ol", self._advice),
                tag("p", caution, class_="note") if self.model else None,
                class_="advice",
            ),
            terms(self.figures.items(), "figures"),
            (section for _, section in sorted(self._sections, key=lambda each: each[0])),
            _viewer(),
            tag("script", script),
        )
        page = tag("html", tag("head", head), tag("body", body), lang="en")
        replace_file(self.path, f"<!doctype html>\n{page.source}\n".encode())


def _asset(name: str) -> Markup:
    return Markup(files(__package__).joinpath(name).read_text(encoding="utf-8"))


def _viewer() -> Markup:
    """Where viewer.js shows a picture enlarged."""
    steps = tag("button", "Previous", value="-1"), tag("output"), tag("button", "Next", value="1")
    bar = tag("nav", steps, tag("button", "Close", autofocus=""))
    return tag("dialog", tag("div", class_="stage"), tag("div", class_="about"), bar, aria_label="Enlarged picture")


def terms(pairs: Iterable[tuple[str, str]], kind: str) -> Markup:
    return tag("dl", (tag("div", tag("dt", term), tag("dd", value)) for term, value in pairs), class_=kind)
