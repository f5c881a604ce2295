import numpy as np

from kinegrove.trainer.tasks.action.encode import Examples
from kinegrove.trainer.tasks.action.passers_by import without_passers_by

BACKGROUND, WAVE, CLAP, WALK = range(4)
SNIPPETS = 10


def kept(films, background=BACKGROUND):
    """Of clips that are each a label and their actors' movements, ten to a view: the actors that stay."""
    rng = np.random.default_rng(0)
    rows = [
        (clip, label, actor, movement)
        for clip, (label, actors) in enumerate(films)
        for actor, movement in enumerate(actors)
        for _ in range(SNIPPETS * (movement is not None))
    ]
    clips, labels, actors, movements = np.array(rows, int).reshape(-1, 4).T
    bost = np.uint8(rng.integers(20, 200, (4, 600))[movements] + rng.integers(0, 20, (len(rows), 600)))
    left = without_passers_by(Examples(bost, bost, labels, clips, actors // 10, clips < 0, actors), background, rng)
    return [np.unique(left.actors[left.clips == clip]).tolist() for clip in range(len(films))]


CLEAN = [(label, [label]) for label in (WAVE, CLAP) for _ in range(3)]


def test_a_passer_by_in_every_clip_is_dropped():
    assert kept([(label, [WALK, label]) for label, _ in CLEAN], None) == [[1]] * 6


def test_one_passer_by_among_clean_clips_is_dropped_and_two_doers_stay():
    others = [(WAVE, [WAVE, CLAP]), (WAVE, [WALK, WAVE]), (WAVE, [WAVE, WAVE])]
    assert kept(CLEAN + others) == [[0]] * 7 + [[1], [0, 1]]


def test_a_view_that_shows_only_the_passer_by_is_dropped():
    assert kept([*CLEAN, (WAVE, [WAVE, WALK, *[None] * 8, WALK])]) == [[0]] * 7


def test_all_of_the_background_stays():
    assert kept([*CLEAN, (BACKGROUND, [BACKGROUND, WAVE, WALK]), (BACKGROUND, [BACKGROUND])])[6] == [0, 1, 2]


def test_with_nothing_to_compare_with_nobody_is_dropped():
    assert kept([(WAVE, [WAVE, WALK]), (CLAP, [CLAP])]) == [[0, 1], [0]]
    assert kept([]) == []
