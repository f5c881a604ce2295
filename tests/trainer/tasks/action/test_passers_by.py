import numpy as np

from kinegrove.trainer.tasks.action.encode import Examples
from kinegrove.trainer.tasks.action.passers_by import LEAST_POINTS, without_passers_by

BACKGROUND, WAVE, CLAP, WALK = range(4)
SNIPPETS = 10


def kept(films, background=BACKGROUND):
    """Of clips that are each a label and their actors' (movement, points): the numbers of the actors that stay."""
    rng = np.random.default_rng(0)
    rows = [
        (clip, label, actor, *own)
        for clip, (label, actors) in enumerate(films)
        for actor, own in enumerate(actors)
        for _ in range(SNIPPETS)
    ]
    clips, labels, actors, movements, points = np.array(rows, int).reshape(-1, 5).T
    bost = np.uint8(rng.integers(20, 200, (4, 12))[movements] + rng.integers(0, 20, (len(rows), 12)))
    examples = Examples(bost, bost, labels, clips, 0 * clips, clips < 0, actors, points)
    left = without_passers_by(examples, background, np.arange(len(films)) % 3, rng)
    return [np.unique(left.actors[left.clips == clip]).tolist() for clip in range(len(films))]


def test_a_passer_by_is_dropped_though_it_is_busier_than_the_doer():
    films = [(label, [(WALK, 300), (label, 100)]) for label in (WAVE, CLAP) for _ in range(3)]
    assert kept(films, None) == [[1]] * 6


def test_one_passer_by_among_clean_clips_is_dropped_and_two_doers_stay():
    clean = [(label, [(label, 100)]) for label in (WAVE, CLAP) for _ in range(3)]
    others = [(WAVE, [(WAVE, 100), (CLAP, 100)]), (WAVE, [(WAVE, 100), (WAVE, 60)])]
    assert kept(clean + others) == [[0]] * 7 + [[0, 1]]


def test_a_scrap_of_an_actor_is_dropped_but_all_of_the_background_stays():
    scrap = int(500 * LEAST_POINTS)
    actions = [(label, [(label, 1000), (label, scrap)]) for label in (WAVE, CLAP) for _ in range(3)]
    background = [(BACKGROUND, [(BACKGROUND, 1000), (WAVE, 1000), (WALK, scrap)])]
    assert kept(actions + background) == [[0]] * 6 + [[0, 1, 2]]


def test_with_nothing_to_compare_with_no_busy_actor_is_dropped():
    assert kept([(WAVE, [(WAVE, 100), (WALK, 100)]), (CLAP, [(CLAP, 100)])]) == [[0, 1], [0]]
    assert kept([]) == []
