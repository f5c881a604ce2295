import numpy as np
import pytest
from hypothesis import assume, given, settings

from kinegrove.edge.pose.body import WRISTS
from kinegrove.edge.pose.level import Workspace
from kinegrove.edge.pose.limbs import WEIGHT
from kinegrove.edge.pose.links import NEVER
from kinegrove.edge.pose.states import Space
from kinegrove.edge.skeleton import UPPER_BODY, WHOLE_BODY
from kinegrove.trainer.tasks.pose import weights as module
from kinegrove.trainer.tasks.pose.detectors import UNIT
from kinegrove.trainer.tasks.pose.weights import COVERED, MARGIN, SCORE, Weights, fit_weights
from tests import naive_pose as naive
from tests.pose_labels import make_distances, make_view
from tests.seeds import rngs

SPACES = Space(10, 12), Space(20, 24), Space(40, 24), Space(20, 24, WHOLE_BODY.drop)


def random_problem(rng, count):
    """Weights that have left their start, their `PartDistances`, and a view with `count` states of each part."""
    distances = make_distances(SPACES[rng.integers(len(SPACES))])
    weights = Weights(distances.skeleton, distances.space, [make_view(rng, distances, 1) for _ in range(8)])
    weights.vector += rng.normal(size=len(weights.vector))
    kinds = weights.kinds
    weights.vector[:kinds] = rng.uniform(0.5, 2, kinds)
    weights.vector[kinds:].reshape(kinds - 1, -1)[:, -1] = rng.uniform(-4, 0, kinds - 1)
    return weights, distances, make_view(rng, distances, count, rng.choice([0, 3]))


def features(skeleton, space, links, view, pose):
    scores, counts = np.zeros(len(links) + 1), np.zeros((len(links), links[0].places.size + space.angles + 1))
    for part, kind in enumerate(skeleton.kind[: len(pose)]):
        scores[kind] += view.scores[part][pose[part]] / UNIT
        if part:
            link, pair = links[kind - 1], [view.states[each][pose[each]] for each in (skeleton.parent[part], part)]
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
    weights, distances, view = random_problem(rng, 5)
    workspace, parts = Workspace(distances.skeleton, 5, 1), range(len(view.states))
    weights.load(view, workspace)
    workspace.inference(workspace.states, workspace.limbs.scores, weights.tables())
    rounding = len(parts) - 1 + sum(1 + abs(own).max() / WEIGHT / 2 for own in view.scores)
    for part in parts:
        poses = workspace.inference.witnesses(part, np.arange(5))
        scores = [SCORE * weights.features(view, parts, pose[:, None], np.ones(1)) @ weights.vector for pose in poses.T]
        assert scores == pytest.approx(workspace.inference.scores[part], abs=rounding)


@settings(max_examples=25)
@given(rngs)
def test_the_subgradient_is_the_true_pose_less_the_best_and_the_mean_witness(rng):
    """Legs that are not labelled are left out."""
    weights, distances, view = random_problem(rng, 3)
    skeleton, workspace = distances.skeleton, Workspace(distances.skeleton, 3, 1)
    parts = rng.choice([len(UPPER_BODY.parts), len(skeleton.parts)])
    weights.vector = np.rint(weights.vector * SCORE) / SCORE  # So that rounding makes no near pair a far one.
    errors, alpha = rng.random((len(skeleton.parts), 3)), rng.choice([0, 0.3, 1])
    errors[parts:] = np.nan
    loss, direction = weights.subgradient(view, list(errors), 0.2, alpha, workspace)

    space, links = distances.space, weights.links()
    unary = np.array(view.scores, int) * weights.part_weights()[list(skeleton.kind), None] // WEIGHT
    pairs = naive.pair_scores(skeleton, space, links, view.states)
    poses = naive.pose_scores(skeleton, view.states[:parts], unary, pairs)
    numbers = np.indices(poses.shape)

    def best(among):
        winners = np.argwhere(among & (poses == poses[among].max()))
        assume(len(winners) == 1)
        return features(skeleton, space, links, view, winners[0])

    true = best(np.all([own[numbers[part]] <= own.min() + 0.2 for part, own in enumerate(errors[:parts])], axis=0))
    witnesses = [best(numbers[part] == number) for part in range(parts) for number in range(3)]
    expected = true - alpha * best(np.ones(poses.shape, bool)) - (1 - alpha) * np.mean(witnesses, axis=0)
    assert loss == pytest.approx(max(MARGIN - expected @ weights.vector, 0))
    assert np.allclose(direction, expected if loss else 0)


def test_a_true_pose_that_leads_by_the_margin_moves_nothing():
    rng, distances = np.random.default_rng(0), make_distances(SPACES[1])
    view = make_view(rng, distances, 6, lead=3 * MARGIN + 10)
    loss, direction = Weights(distances.skeleton, distances.space, [view]).subgradient(
        view, [np.arange(6.0)] * len(view.states), 0.5, 0, Workspace(UPPER_BODY, 6, 1)
    )
    assert loss == 0
    assert not direction.any()


def test_the_steps_lower_the_loss_on_other_views(monkeypatch):
    monkeypatch.setattr(module, "STEPS", 200)
    rng, distances, workspace = np.random.default_rng(0), make_distances(SPACES[1]), Workspace(UPPER_BODY, 6, 1)
    teaching, others = ([make_view(rng, distances, 6) for _ in range(count)] for count in (100, 40))
    before = mean_loss(Weights(distances.skeleton, distances.space, teaching), distances, others, workspace)
    assert mean_loss(fit_weights(distances, teaching, workspace, rng), distances, others, workspace) < before


def test_views_whose_true_pose_is_lost_teach_nothing():
    rng, distances = np.random.default_rng(0), make_distances(SPACES[1])
    views = [make_view(rng, distances, 3) for _ in range(4)]
    for view in views:
        view.joints = view.joints + 2
    assert np.allclose(
        fit_weights(distances, views, Workspace(distances.skeleton, 3, 1), rng).vector,
        Weights(distances.skeleton, distances.space, views).vector,
    )


def test_unlabelled_joints_leave_the_weights_finite():
    rng, distances = np.random.default_rng(0), make_distances(SPACES[-1])
    views = [make_view(rng, distances, 3) for _ in range(6)]
    for view, missing in zip(views, (WRISTS, slice(10, 12), slice(12, 14), slice(10, 14)), strict=False):
        view.joints[missing] = np.nan
    assert np.isfinite(fit_weights(distances, views, Workspace(distances.skeleton, 3, 1), rng).vector).all()


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_the_labelled_links_are_near_and_most_places_are_not(space):
    rng, distances = np.random.default_rng(0), make_distances(space)
    skeleton, views = distances.skeleton, [make_view(rng, distances, 1) for _ in range(60)]
    links = Weights(skeleton, space, views).links()
    near = [
        naive.link_bins(space, links[bone.kind - 1], view.states[bone.parent][0], view.states[part][0]) is not None
        for view in views
        for part, bone in enumerate(skeleton.parts[1:], 1)
    ]
    assert np.mean(near) >= COVERED - 0.02
    assert all((link.places == NEVER).mean() > 0.5 for link in links)
