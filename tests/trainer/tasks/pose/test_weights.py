import numpy as np
import pytest
from hypothesis import assume, given, settings

from kinegrove.edge.pose.body import KIND, KINDS, PARENT, PARTS, WRISTS
from kinegrove.edge.pose.level import Workspace
from kinegrove.edge.pose.limbs import WEIGHT
from kinegrove.edge.pose.links import LINKS, NEVER
from kinegrove.edge.pose.states import Space
from kinegrove.trainer.tasks.pose import weights as module
from kinegrove.trainer.tasks.pose.detectors import UNIT
from kinegrove.trainer.tasks.pose.weights import COVERED, MARGIN, SCORE, Weights, fit_weights
from tests import naive_pose as naive
from tests.pose_labels import make_distances, make_view
from tests.seeds import rngs

SPACES = Space(10, 12), Space(20, 24), Space(40, 24)


def random_problem(rng, count):
    """Weights that have left their start, their `PartDistances`, and a view with `count` states of each part."""
    distances = make_distances(SPACES[rng.integers(len(SPACES))])
    weights = Weights(distances.space, [make_view(rng, distances, 1) for _ in range(8)])
    weights.vector += rng.normal(size=len(weights.vector))
    weights.vector[: len(KINDS)] = rng.uniform(0.5, 2, len(KINDS))
    weights.vector[len(KINDS) :].reshape(len(LINKS), -1)[:, -1] = rng.uniform(-4, 0, len(LINKS))
    return weights, distances, make_view(rng, distances, count, rng.choice([0, 3]))


def features(space, links, view, pose):
    scores, counts = np.zeros(len(KINDS)), np.zeros((len(LINKS), links[0].places.size + space.angles + 1))
    for part, kind in enumerate(KIND):
        scores[kind] += view.scores[part][pose[part]] / UNIT
        if part:
            link, pair = links[kind - 1], [view.states[each][pose[each]] for each in (PARENT[part], part)]
            bins = naive.link_bins(space, link, *pair)
            if bins and link.places[bins[:2]] + link.bends[bins[2]] >= link.far:
                counts[kind - 1, [bins[0] * len(link.places) + bins[1], link.places.size + bins[2]]] += 1
            else:
                counts[kind - 1, -1] += 1
    return np.r_[scores, counts.ravel()]


def mean_loss(weights, distances, views, workspace):
    errors = [distances.all_errors(view.states, view.joints) for view in views]
    return np.mean(
        [weights.subgradient(*each, distances.right / 2, 0, workspace)[0] for each in zip(views, errors, strict=True)]
    )


@settings(max_examples=20)
@given(rngs)
def test_features_times_weights_give_the_score_that_inference_finds(rng):
    """Each link rounds two weights. Each part rounds its weight, and then the product."""
    (weights, _, view), workspace = random_problem(rng, 5), Workspace(5, 1)
    weights.load(view, workspace)
    workspace.inference(workspace.states, workspace.limbs.scores, weights.tables())
    rounding = PARTS - 1 + sum(1 + abs(own).max() / WEIGHT / 2 for own in view.scores)
    for part in range(PARTS):
        poses = workspace.inference.witnesses(part, np.arange(5))
        scores = [SCORE * weights.features(view, pose[:, None], np.ones(1)) @ weights.vector for pose in poses.T]
        assert scores == pytest.approx(workspace.inference.scores[part], abs=rounding)


@settings(max_examples=25)
@given(rngs)
def test_the_subgradient_is_the_true_pose_less_the_best_and_the_mean_witness(rng):
    (weights, distances, view), workspace = random_problem(rng, 3), Workspace(3, 1)
    weights.vector = np.rint(weights.vector * SCORE) / SCORE  # So that rounding makes no near pair a far one.
    errors, alpha = list(rng.random((PARTS, 3))), rng.choice([0, 0.3, 1])
    loss, direction = weights.subgradient(view, errors, 0.2, alpha, workspace)

    space, links = distances.space, weights.links()
    unary = [
        own.astype(int) * weights.part_weights()[kind] // WEIGHT for own, kind in zip(view.scores, KIND, strict=True)
    ]
    poses = naive.pose_scores(view.states, unary, naive.pair_scores(space, links, view.states))
    numbers = np.indices(poses.shape)

    def best(among):
        winners = np.argwhere(among & (poses == poses[among].max()))
        assume(len(winners) == 1)
        return features(space, links, view, winners[0])

    true = best(np.all([own[numbers[part]] <= own.min() + 0.2 for part, own in enumerate(errors)], axis=0))
    witnesses = [best(numbers[part] == number) for part in range(PARTS) for number in range(3)]
    expected = true - alpha * best(np.ones(poses.shape, bool)) - (1 - alpha) * np.mean(witnesses, axis=0)
    assert loss == pytest.approx(max(MARGIN - expected @ weights.vector, 0))
    assert np.allclose(direction, expected if loss else 0)


def test_a_true_pose_that_leads_by_the_margin_moves_nothing():
    rng, distances = np.random.default_rng(0), make_distances(SPACES[1])
    view = make_view(rng, distances, 6, lead=3 * MARGIN + 10)
    loss, direction = Weights(distances.space, [view]).subgradient(
        view, [np.arange(6.0)] * PARTS, 0.5, 0, Workspace(6, 1)
    )
    assert loss == 0
    assert not direction.any()


def test_the_steps_lower_the_loss_on_other_views(monkeypatch):
    monkeypatch.setattr(module, "STEPS", 200)
    rng, distances, workspace = np.random.default_rng(0), make_distances(SPACES[1]), Workspace(6, 1)
    teaching, others = ([make_view(rng, distances, 6) for _ in range(count)] for count in (100, 40))
    before = mean_loss(Weights(distances.space, teaching), distances, others, workspace)
    assert mean_loss(fit_weights(distances, teaching, 0, workspace, rng), distances, others, workspace) < before


def test_views_whose_true_pose_is_lost_teach_nothing():
    rng, distances = np.random.default_rng(0), make_distances(SPACES[1])
    views = [make_view(rng, distances, 3) for _ in range(4)]
    for view in views:
        view.joints = view.joints + 2
    assert np.allclose(
        fit_weights(distances, views, 0, Workspace(3, 1), rng).vector, Weights(distances.space, views).vector
    )


def test_unlabelled_joints_leave_the_weights_finite():
    rng, distances = np.random.default_rng(0), make_distances(SPACES[1])
    views = [make_view(rng, distances, 3) for _ in range(6)]
    for view in views[::2]:
        view.joints[WRISTS] = np.nan
    assert np.isfinite(fit_weights(distances, views, 0, Workspace(3, 1), rng).vector).all()


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_the_labelled_links_are_near_and_most_places_are_not(space):
    rng, distances = np.random.default_rng(0), make_distances(space)
    views = [make_view(rng, distances, 1) for _ in range(60)]
    links = Weights(space, views).links()
    near = [
        naive.link_bins(space, links[KIND[part] - 1], view.states[PARENT[part]][0], view.states[part][0]) is not None
        for view in views
        for part in range(1, PARTS)
    ]
    assert np.mean(near) >= COVERED - 0.02
    assert all((link.places == NEVER).mean() > 0.5 for link in links)
