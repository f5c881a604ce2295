"""The few words about a result, a zone or a line that are worth showing."""

from collections.abc import Sequence

from kinegrove.edge.results import (
    BACKGROUND,
    IDLE,
    UNKNOWN,
    ActionResult,
    Actor,
    Detections,
    Event,
    ImageResult,
    Segments,
)
from kinegrove.edge.tracking.counting import Counts

HOLDS = 0.5  # The score from which one of several labels holds.
MOST_LABELS, MOST_CLASSES = 4, 8


def image_caption(result: ImageResult) -> str:
    """The likeliest label, and any others that hold, with their scores."""
    if result._unknown:
        return result.label
    scores = result.scores
    others = sorted(
        (name for name in scores if name != result.label and scores[name] >= HOLDS), key=lambda n: -scores[n]
    )
    return ", ".join(f"{name} {scores[name]:.0%}" for name in [result.label, *others][:MOST_LABELS])


def object_captions(found: Detections) -> list[tuple[str, str]]:
    """For each object, which it is and how sure that is."""
    numbers = [0] * len(found.labels) if found.tracker_id is None else found.tracker_id.tolist()
    rows = zip(numbers, found.labels, found.confidence, strict=True)
    return [(f"#{number} {label}" if number > 0 else label, f"{confidence:.0%}") for number, label, confidence in rows]


def action_caption(result: ActionResult) -> str:
    """A confidence is always in a class, never in "unknown"."""
    if result.label != UNKNOWN:
        return IDLE if result.label == IDLE else f"{result.label} {result.confidence:.0%}"
    return f"{UNKNOWN} (nearest: {max(result.scores, key=result.scores.__getitem__)} {result.confidence:.0%})"


def actor_guess(actor: Actor) -> str:
    """Its label, or in place of "unknown" the class that its confidence is in, with a question mark."""
    if actor.label != UNKNOWN or (evidence := actor._evidence) is None:
        return actor.label
    return f"{BACKGROUND if evidence.confidence < actor.confidence else evidence.nearest}?"


def actor_caption(actor: Actor) -> str:
    return f"#{actor.tracker_id} {actor_guess(actor)} {actor.confidence:.0%}"


def events_caption(starts: Sequence[Event]) -> str:
    """Who does what, and in which zones."""
    told = (f"#{each.tracker_id} {each.label}{' in ' * bool(each.zones)}{' and '.join(each.zones)}" for each in starts)
    return f"event{'s' * (len(starts) > 1)}: {', '.join(told)}"


def zone_caption(name: str, counts: Counts) -> str:
    if (visits := counts.visits.get(name)) is None:  # Without the detector, nobody counts them.
        return name
    return f"{name}: {counts.occupancy.get(name, 0)} now, {_visits(visits)}"


def _visits(count: int) -> str:
    return f"{count} visit{'s' * (count != 1)}"


def line_caption(name: str, counts: Counts) -> str:
    totals = counts.crossings.get(name, {})
    return f"{name}: in {totals.get('in', 0)}, out {totals.get('out', 0)}"


def totals(counts: Counts) -> list[str]:
    """A line for the whole picture, and for each zone and line. Without the detector there are none."""
    zones = [f"{'the picture' if name is None else f'zone {name}'}: {_visits(n)}" for name, n in counts.visits.items()]
    return zones + [f"line {line_caption(name, counts)}" for name in counts.crossings]


def legend(result: Segments) -> list[tuple[int, str]]:
    """The index and the caption of the largest classes in view, largest first."""
    shares = [(result.shares.get(name, 0.0), index, name) for index, name in enumerate(result.classes)]
    largest = sorted(shares, key=lambda each: -each[0])[:MOST_CLASSES]
    return [(index, f"{name} {f'{share:.0%}' if share >= 0.01 else '<1%'}") for share, index, name in largest if share]
