"""An `events` record in words."""

from typing import Any

from kinegrove.trainer.problems import abridged

COUNTS = ("actions", "found", "missed", "repeats", "false_alarms")
MEASURES = ("false_alarms_per_hour", "median_delay", "max_delay")


def _headline(events: dict[str, Any]) -> str:
    counts = "{found:,} of {actions:,} actions found, {missed:,} missed, {false_alarms:,} false, {repeats:,} repeated."
    delay = "" if events["median_delay"] is None else " Median delay: {median_delay:.1f} s."
    return f"Events: {counts}{delay}".format_map(events)


def format_events(events: dict[str, Any], rest: str) -> str:
    """A headline, a table of the classes, and the first mistakes if it has any. `rest` says where the others are."""
    titles = (*COUNTS[:-1], "false", "an hour", "delay, s", "at most")
    lines = [
        _headline(events),
        f"In {events['recordings']:,} recording(s), {events['seconds']:,.0f} s in all:",
        "".join(f"{title:>9}" for title in titles),
    ]
    for name, record in [*events["classes"].items(), ("(all)", events)]:
        cells = [record[key] for key in COUNTS]
        cells += ["-" if record[key] is None else f"{record[key]:.1f}" for key in MEASURES]
        lines.append("".join(f"{cell:>9}" for cell in cells) + f"  {name}")
    if events["wrong_labels"]:
        lines.append(f"{events['wrong_labels']:,} of the false alarms came during an action of another class.")
    if mistakes := events.get("mistakes"):
        rows = ["{kind:>9}{time:>9.1f} s  {label}  in {path}".format_map(each) for each in mistakes]
        lines += ["", "Mistakes:", abridged(rows, f"more. {rest}")]
    return "\n".join(lines)
