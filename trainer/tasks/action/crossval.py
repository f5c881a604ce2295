"""Cross-validation: a whole model is trained and exported for each fold."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress

from kinegrove.edge.action.model import ActionModel
from kinegrove.edge.errors import InputError
from kinegrove.edge.tasks import ACTION
from kinegrove.export.bundle import as_shipped
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.learn.splits import assign_folds
from kinegrove.trainer.problems import refuse
from kinegrove.trainer.tasks.action.dataset import Clip
from kinegrove.trainer.tasks.action.features import Extracted
from kinegrove.trainer.tasks.action.fit import fit_action
from kinegrove.trainer.tasks.action.footage import digests

MOST_GROUPS_ONE_BY_ONE = 25  # KTH's people.
FOLDS_OTHERWISE = 5


def count_folds(clips: Sequence[Clip], asked: int | None) -> int:
    groups = Counter(label for label, _ in dict.fromkeys((clip.label, clip.group) for clip in clips))
    fix = "so it cannot be both learned and tested. Add clips with another `group` (a person, day or file)."
    refuse([f"The class {label!r} has only one group, {fix}" for label, count in groups.items() if count < 2])
    total = len({clip.group for clip in clips})
    if asked is None:
        return total if total <= MOST_GROUPS_ONE_BY_ONE else FOLDS_OTHERWISE
    if not 2 <= asked <= total:
        raise InputError(f"--folds is {asked}, but the data has {total} groups. Give 2 to {total}.")
    return asked


def split_folds(extracted: Extracted, folds: int) -> Iterator[tuple[Extracted, list[Clip]]]:
    """For each fold, the features of the other clips, and its own clips.

    Extraction learns nothing, and treats each clip alone, so the folds can share it.
    """
    clips = [each.clip for each in extracted.clips]
    assigned = assign_folds([clip.label for clip in clips], [clip.group for clip in clips], folds)
    for fold in range(folds):
        known = list(compress(extracted.clips, assigned != fold))
        yield replace(extracted, clips=known), list(compress(clips, assigned == fold))


def fold_models(extracted: Extracted, folds: int, workers: Workers) -> Iterator[tuple[ActionModel, list[Clip]]]:
    """For each fold, its clips and the exported model that was trained without them."""
    clips = [each.clip for each in extracted.clips]
    classes = sorted({clip.label for clip in clips})
    workers.journal.begin(list(zip(clips, digests(clips), strict=True)), folds, extracted.recipe, extracted.seed)
    for number, (known, held_out) in enumerate(split_folds(extracted, folds), 1):
        name = f"Fold {number} of {folds}"
        fit = partial(fit_action, known, classes, workers.within(f"{name}: "), held_out)
        yield as_shipped(workers.once(name, None, fit)[0], name).model(ACTION), held_out
