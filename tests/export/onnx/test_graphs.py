"""Each graph, in onnxruntime, against our own runtime on the features that this computes from pictures and video."""

import copy
import json
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

from kinegrove import read_frames
from kinegrove._install import STARTER
from kinegrove.edge.action import snippets
from kinegrove.edge.action.model import Classifier
from kinegrove.edge.bundle.container import BUNDLE, read_container
from kinegrove.edge.bundle.models import Bundle
from kinegrove.edge.detect import masks, windows
from kinegrove.edge.detect.boxes import SCORE, refine
from kinegrove.edge.detect.detector import LOGIT, BoxScorer, Detector, Proposals
from kinegrove.edge.detect.regions import CELLS, PADDING
from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.edge.models.boosted import Scorer
from kinegrove.edge.pose.cascade import PoseSearch
from kinegrove.edge.pose.estimator import PoseEstimator
from kinegrove.edge.pose.hinges import Hinges
from kinegrove.edge.pose.level import Filter
from kinegrove.edge.pose.limbs import BLOCK, LimbScratch, PartDetector
from kinegrove.edge.pose.states import States
from kinegrove.edge.runner import no_lap
from kinegrove.edge.skeleton import WHOLE_BODY
from kinegrove.edge.stills import votes
from kinegrove.edge.stills.textons import TextonMap
from kinegrove.edge.tasks import IMAGE, SEGMENT
from kinegrove.export.onnx.folder import graph_files
from kinegrove.export.onnx.pose import hinge_names
from tests.damage import still_of
from tests.landscapes import landscape
from tests.people import person
from tests.photos import photo
from tests.scenes import scene

FROZEN = Path(__file__).parents[2] / "fixtures/format-1"
ACTIONS = {"starter": STARTER, "default": FROZEN / "default.kgb", "paper": FROZEN / "paper.kgb"}


class Exported:
    """One task's model and graphs. Calling it runs a graph, and `unused` names those not yet run."""

    def __init__(self, path, task, change=lambda section: None):
        self.content = {"provenance": {}, "tasks": {task: copy.deepcopy(read_container(path, BUNDLE)["tasks"][task])}}
        change(self.content["tasks"][task])
        self.bundle = Bundle.check(self.content, task)
        self.model, files = self.bundle.models[task], graph_files(self.content)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = cache(lambda name: onnxruntime.InferenceSession(files[f"{name}.onnx"], options))
        self.unused = {name.removesuffix(".onnx") for name in files}

    def __call__(self, name, **inputs):
        session = self.session(name)
        results = session.run(None, {key: np.ascontiguousarray(value) for key, value in inputs.items()})
        if len(results[0]):
            self.unused.discard(name)
        return dict(zip((each.name for each in session.get_outputs()), results, strict=True))


@pytest.fixture
def watch(monkeypatch):
    """Has `after(result, *arguments)` called whenever the runtime has called `owner.name`."""

    def start(owner, name, after):
        original = getattr(owner, name)

        def watched(*arguments):
            after(result := original(*arguments), *arguments)
            return result

        monkeypatch.setattr(owner, name, watched)

    return start


@pytest.fixture(params=["drawn", "real"])
def data(request):
    """The folder of real data sets, or None for drawn pictures."""
    return request.getfixturevalue("real_data") if request.param == "real" else None


def first_picture(folder):
    return cv2.imread(str(min(path for path in folder.rglob("*") if path.suffix in (".jpg", ".png", ".bmp"))))


def windows_of(planes, shape):
    """(rows, columns, *shape): every window of all the planes."""
    return sliding_window_view(planes, shape)[0]


def clip_frames(data):
    if data:
        return [each.image.copy() for each in read_frames(data / "weizmann/jack/daria_jack.avi", grey=True)][:40]
    return scene("slant", 20) + scene("sweep", 20)


def cuboids(history, points, settings):
    """As docs/onnx.md describes them, from the planes of every frame so far."""
    reach, count = settings.reach, settings.history + 4
    rest = np.array([0, 128, 128] if settings.motion_planes else [0], np.uint8)[:, None, None]
    before = np.broadcast_to(rest, history[0].shape) if settings.motion_planes else history[0]
    volume = np.empty((count, len(rest), *np.add(before.shape[1:], 2 * reach)), np.uint8)
    volume[:] = rest
    volume[..., reach:-reach, reach:-reach] = ([before] * count + history)[-count:]
    x, y = (points[:, :2] >> settings.motion_planes).T
    return sliding_window_view(volume, (*volume.shape[:2], 2 * reach + 1, 2 * reach + 1))[0, 0, y, x]


class CheckedWindow(snippets.Window):
    """Has the graphs encode each frame too, from the inputs that docs/onnx.md describes."""

    def __init__(self, graphs, size):
        model = graphs.model
        super().__init__(model.settings, model.textons, model.hsrm_kind == "linear", size)
        del self.restart, self.prime
        self.graphs, self.history, self.frames = graphs, [], []

    def planes(self):
        shape = -1, *(side >> self._settings.motion_planes for side in self.size)
        return np.frombuffer(self.points.record()[0], np.uint8).reshape(shape)

    def restart(self):
        self.points.restart()
        self.history = []

    def prime(self, frame):
        self.points.prime(frame)
        self.history.append(self.planes())

    def advance(self, frame, box):
        super().advance(frame, box)
        self.history.append(self.planes())
        settings, ours = self._settings, self._leaves[:, : self.points.count].T
        points, edge = self.points.points[: len(ours), :2], settings.actor_size // 6
        middle = np.add(box[:2], box[2:]) // 2 if box else 0
        found = self.graphs("action-textons", voxels=cuboids(self.history, points + middle, settings))
        assert_array_equal(found["leaves"], ours)
        codes = self.graphs.model.textons.codes(settings.pair_depth)
        assert_array_equal(found["codewords"], codes[ours[:, : settings.pair_trees]])
        self.frames.append((found["leaves"], np.uint8(np.digitize(points[:, 1], [-edge, edge + 1]))))

    def rest(self, frames):
        super().rest(frames)
        self.frames += [(np.zeros((0, len(self._leaves)), np.int64), np.zeros(0, np.uint8))] * frames

    def describe(self):
        leaves, bands = map(np.concatenate, zip(*self.frames[-self._settings.snippet :], strict=True))
        features, given = super().describe(), {"bands": bands} if self._settings.band_depth else {}
        assert_array_equal(self.graphs("action-bag", leaves=leaves, **given)["bost"], [features[0]])
        return [each.copy() for each in features]


def check_action(graphs, frames):
    model, classify = graphs.model, Classifier(graphs.model)
    stream = snippets.Snippets(model.settings, partial(CheckedWindow, graphs))
    hops = (hop for number, image in enumerate(frames) for hop in stream.push(image, number / 25))
    features = [each.window.describe() for hop in hops for each in hop.actors if each.window.moves()]
    found = graphs("action-heads", bost=[each[0] for each in features], hsrm=[each[1] for each in features])
    scores = np.stack([classify(each).copy() for each in features], axis=1)
    assert_allclose([found[name] for name in ("bost_scores", "hsrm_scores", "scores")], model.shares(scores), atol=1e-4)
    assert ("novelty" in found) == bool(model.familiarity)
    if model.familiarity:
        thresholds = [model.rule.thresholds.get(name, 0) for name in model.classes]
        familiarities = [
            [model.familiarity(bost, heads, label) for label in range(len(thresholds))]
            for (bost, _), heads in zip(features, scores[0], strict=True)
        ]
        assert_allclose(found["novelty"], 1 + np.subtract(thresholds, familiarities), atol=1e-4)
    assert not graphs.unused


@pytest.mark.parametrize("name", ACTIONS)
def test_actions(name, data):
    check_action(Exported(ACTIONS[name], "action"), clip_frames(data))


@pytest.mark.parametrize("name", ["default", "paper"])
def test_the_graphs_of_format_1_keep_their_inputs_and_outputs(name):
    graphs = Exported(ACTIONS[name], "action")
    sessions = [graphs.session(f"action-{each}") for each in ("textons", "bag", "heads")]
    assert [[each.name for each in (*own.get_inputs(), *own.get_outputs())] for own in sessions] == [
        ["voxels", "leaves", "codewords"],
        ["leaves", "bost"],
        ["bost", "hsrm", "scores", "bost_scores", "hsrm_scores"],
    ]


def test_a_band_that_holds_every_point_saturates():
    graphs = Exported(STARTER, "action")
    leaves = np.tile(graphs.model.textons.forest.roots[:-1] + np.arange(graphs.model.textons.forest.trees), (500, 1))
    bost = graphs("action-bag", leaves=leaves, bands=np.full(500, 2, np.uint8))["bost"]
    bands = bost[0, 2 * len(graphs.model.textons.forest.nodes) :].reshape(leaves.shape[1], 3, -1)
    assert_array_equal(bands.sum(axis=2), [[0, 0, 255]] * leaves.shape[1])


def sure_and_sharp(section):
    section["bost"]["scales"] *= 40
    section["fusion"]["sharpness"] = 20.0


def no_posteriors(section):
    section["bost"]["posteriors"][:] = 0
    section["novelty"] = {"sharpening": 2.0, "limits": np.array([0.5, 1, 2], np.float32)}


def novelty_beside_clutter(section):
    del section["familiarity"]
    section["classes"][0] = "background"
    section["novelty"] = {"sharpening": 2.0, "limits": np.ones(len(section["classes"]), np.float32)}


@pytest.mark.parametrize(
    ("name", "change"), [("starter", sure_and_sharp), ("paper", no_posteriors), ("starter", novelty_beside_clutter)]
)
def test_actions_whose_probabilities_underflow_or_whose_parts_are_unusual(name, change):
    check_action(Exported(ACTIONS[name], "action", change), clip_frames(None))


@pytest.mark.parametrize("depth", [1, 3, 5])
def test_the_kmeans_forest_follows_the_first_best_match_at_every_level(depth):
    """Three levels of three clusters, drawn from so few centroids that many tie. Each leaf has its own posterior."""
    rng, bins = np.random.default_rng(depth), 7 << 2 * depth
    nodes, leaves = [], iter(range(-1, -99, -1))
    for node in range(39):
        below = 3 * node + 3 if node < 12 else next(leaves)
        nodes.append([rng.integers(8), 7, below, node + 1 if node % 3 < 2 else next(leaves)])
    centroids = rng.integers(256, size=(8, bins), dtype=np.uint8)
    head = {
        "nodes": np.array(2 * nodes, np.int16),
        "roots": np.array([0, 39, 78], np.int32),
        "centroids": centroids,
        "posteriors": rng.integers(256, size=(80, 3), dtype=np.uint8),
    }

    def change(section):
        section["settings"]["pair_depth"] = depth
        section["hsrm"] |= head

    graphs = Exported(ACTIONS["paper"], "action", change)
    halves = centroids[rng.integers(8, size=(2, 40, 2))].reshape(2, 40, -1)
    hsrm, classify = np.where(rng.random((40, 2 * bins)) < 0.5, *halves), Classifier(graphs.model)
    bost = rng.integers(256, size=(40, 2 * len(graphs.model.textons.forest.nodes)), dtype=np.uint8)
    ours = np.array([classify(each)[1].copy() for each in zip(bost, hsrm, strict=True)])
    assert len(np.unique(ours, axis=0)) > 10
    assert_allclose(graphs("action-heads", bost=bost, hsrm=hsrm)["hsrm_scores"], ours, atol=1e-6)


def check_components(graphs, model, prefix, image, watch):
    kernel, pyramid, passed = windows.search_region, Pyramid(image.shape).load(image), []

    def check_level(_, region, cells, count, last, taps, values, stages, width, cut, *scratch):
        number = next(n for n, each in enumerate(model.components) if each.cascade.stages is stages)
        shape, size = windows.window_grid(width).shape, region[CELLS + 2 : CELLS + 4] - region[CELLS : CELLS + 2]
        columns, rows = size + 2 * PADDING
        if (across := columns - 1 - shape[2]) <= 0 or rows - 1 - shape[1] <= 0:
            return
        planes = cells[: shape[0] * rows * columns].reshape(shape[0], rows, columns)
        batch = windows_of(planes, shape)[1:-1, 1:-1].reshape(-1, *shape)
        theirs = graphs(f"{prefix}-finder{number}-cascade", window=batch)
        found, ranks = np.zeros((len(batch) + 1, 5), np.int32), np.zeros(len(batch) + 1, np.int32)
        in_cells = np.array([0, 0, 0, 0, 1, 1, *size + 1, 256, 0], np.int32)
        ours = found[: kernel(in_cells, cells, 0, 0, taps, values, stages, width, 0, *scratch[:4], found, ranks)]
        assert_array_equal(np.flatnonzero(theirs["passes"]), ours[:, 1] * across + ours[:, 0])
        assert_array_equal(theirs["cascade_score"][theirs["passes"]], ours[:, SCORE])
        passed.extend(theirs["passes"])

    watch(windows, "search_region", check_level)
    search = windows.WindowSearch([each.cascade for each in model.components], pyramid.size, pyramid.size[0] / 5)
    for number, (component, found) in enumerate(zip(model.components, search(pyramid), strict=True)):
        boxes, patches = Proposals(component.patch, component.rough)(pyramid, found.copy())
        name, patch = f"{prefix}-finder{number}", patches.reshape(-1, *component.patch.shape)
        theirs = graphs(f"{name}-judge", patch=patch, cascade_score=boxes[:, SCORE])
        assert_array_equal(theirs["score"], Scorer(component.rescorer, component.patch.size, len(patches))(patches))
        logits = BoxScorer(component)(pyramid, found.copy())[:, SCORE] / LOGIT
        assert_allclose(theirs["confidence"], 1 / (1 + np.exp(-logits)), atol=1e-3)
        for step in ("rough", "fine"):
            start = np.array([0, 0, 10**6, 10**6, 0], np.int32)
            refine(*getattr(component, step), patches, moved := np.tile(start, (len(patches), 1)))
            assert_allclose(graphs(f"{name}-{step}", patch=patch)["moves"], (moved - start)[:, :4] / 10**6, atol=2e-5)
    assert 0 < np.mean(passed) < 1


def check_masks(graphs, image, watch):
    model = graphs.model
    names = {
        values.tobytes(): f"detector-mask{model.classes.index(name)}-stage{number}"
        for name, own in model.masks.items()
        for number, (_, values) in enumerate(masks.MaskScorer(own)._stages)
    }
    add_stage = masks.add_stage

    def check_stage(_, tests, values, columns, planes, work, sums, scores):
        add_stage(tests, values, columns, planes, work, sums, ours := np.zeros_like(scores))
        batch = windows_of(planes.reshape(masks.PLANES, -1, columns), masks.WINDOW).reshape(-1, *masks.WINDOW)
        assert_array_equal(
            graphs(names[values.tobytes()], window=batch)["change"], ours.reshape(-1, columns)[5:-5, 5:-5].flat
        )

    watch(masks, "add_stage", check_stage)
    assert Detector(model, threshold=0.001)(Pyramid(image.shape).load(image)).mask.any()


def test_a_detector_of_two_classes_with_masks(watch):
    graphs, image = Exported(FROZEN / "detector.kgb", "detector"), photo(101)[0]
    model = graphs.model
    check_masks(graphs, image, watch)
    check_components(graphs, model, "detector", image, watch)
    assert not graphs.unused
    for number, component in enumerate(model.components):
        facts = graphs.session(f"detector-finder{number}-judge").get_modelmeta().custom_metadata_map
        assert (json.loads(facts["classes"]), json.loads(facts["label"])) == (model.classes, component.label)


def drop_last_stage(section):
    cascade = section["components"][0]["cascade"]
    cascade["stages"] = cascade["stages"][:-1].copy()


@pytest.mark.parametrize("change", [lambda _: None, drop_last_stage], ids=["whole", "spare trees"])
def test_the_starter_detector(data, change, watch):
    graphs = Exported(STARTER, "detector", change)
    image = first_picture(data / "pennfudan/images") if data else photo(101)[0]
    check_masks(graphs, image, watch)
    check_components(graphs, graphs.model, "detector", image, watch)
    assert not graphs.unused


@pytest.mark.parametrize(
    ("source", "data"),
    [("starter", "real"), ("starter", "drawn"), ("format 1", "drawn"), ("trained", "drawn")],
    indirect=["data"],
)
def test_pose(data, watch, request, source):
    path = {"starter": STARTER, "format 1": FROZEN / "pose.kgb"}.get(source) or request.getfixturevalue("pose_bundle")
    graphs = Exported(path, "pose")
    model, image = graphs.model, first_picture(data / "buffy") if data else person(100, legs=True)[0]
    component, skeleton = PoseEstimator(model, None, 0.01, no_lap), model.skeleton
    last, score_pairs, estimates = model.search.levels[-1], Hinges.__call__, []

    def check_level(_, level, planes, workspace, *kinds):
        number, parts = component.search.filters.index(level), len(skeleton.parts)
        for part in np.flatnonzero(workspace.states.counts):
            kind, count, some = skeleton.kind[part], workspace.states.counts[part], States(parts, BLOCK)
            patch, chosen = model.search.levels[number].parts[kind].patch, np.arange(0, count, -(-count // BLOCK))
            some[part], read = workspace.states[part][chosen], LimbScratch(parts, BLOCK, patch.cells)
            PartDetector(skeleton.of_kind(kind), patch, level.space, None)(planes.ravel(), some, read)
            carries = model.search.levels[number].parts[kind].carry
            more = {"inherited": workspace.limbs.inherited[part, chosen]} if carries else {}
            theirs = graphs(f"pose-level{number}-{skeleton.kinds[kind]}", cells=read.cells.T[: len(chosen)], **more)
            assert_array_equal(theirs["score"], workspace.limbs.scores[part, chosen])

    def check_hinges(count, hinges, *given):
        [limb] = (limb for limb, each in component.search.finish._hinges if each is hinges)
        bare = Hinges(None, limb, last.links[skeleton.kind[limb.lower] - 1], last.space, *hinges.scores.shape[1:])
        score_pairs(bare, *given)
        name = {"lower_arm": "pose-elbows", "lower_leg": "pose-knees"}[skeleton.kinds[skeleton.kind[limb.lower]]]
        ours = (hinges.scores - bare.scores).flat[hinges.pairs[:count]]
        assert_array_equal(graphs(name, cells=hinges.cells.T[:count])["score"], ours)

    watch(Filter, "score", check_level)
    watch(Hinges, "__call__", check_hinges)
    watch(PoseSearch, "__call__", lambda result, *_: estimates.append(result))
    component(Pyramid(image.shape).load(image))
    theirs = graphs("pose-confidence", evidence=np.float32([each.evidence for each in estimates]))
    inside = [each.confidence for each in estimates]
    assert_allclose(theirs["confidence"], inside, atol=1e-5)
    assert_allclose(theirs["presence"], list(map(component.presence, estimates)), atol=1e-5)
    facts = graphs.session("pose-confidence").get_modelmeta().custom_metadata_map
    assert json.loads(facts["keypoints"]) == list(skeleton.joints)
    np.testing.assert_equal(json.loads(facts["skeleton"]), skeleton.table())
    check_components(graphs, model.detector, "pose", image, watch)
    assert not graphs.unused


def test_two_limbs_that_bend_at_one_joint_get_a_graph_each():
    shins = [each._replace(inner=each.inner - 6) for each in WHOLE_BODY.parts[8:]]
    assert hinge_names(replace(WHOLE_BODY, parts=(*WHOLE_BODY.parts[:8], *shins))) == ["elbows", "elbows1"]


def check_textons(graphs, task, image):
    ours = TextonMap(graphs.model.textons, image.shape).load(Pyramid(image.shape).load(image))
    planes = ours.planes.data.reshape(35, -1, 2 * ours.planes.shape[1] + 12)
    theirs = graphs(f"{task}-textons", window=windows_of(planes, (35, 13, 13))[::2, ::2].reshape(-1, 35, 13, 13))
    assert_array_equal(theirs["leaves"], ours.leaves.T)
    assert_array_equal(theirs["bag"], [ours.bag])
    return theirs


@pytest.fixture
def views(data):
    rng = np.random.default_rng(5)
    last = first_picture(data / "msrc/test/images") if data else landscape(rng, ["brick"], (150, 90))[0]
    return [landscape(rng, ["sky", "grass", "water"])[0], last]


@pytest.mark.parametrize("labels", ["one", "several"])
def test_image_labels(stills_bundle, views, labels):
    graphs = Exported(stills_bundle, "image", lambda section: section.update(labels=labels))
    views = [*views, np.zeros_like(views[0])]
    bags = [check_textons(graphs, "image", image)["bag"][0] for image in views]
    novelty = graphs("image-head", bag=bags)["novelty"][:, 0]
    assert_allclose(novelty, [graphs.model.novelty(bag) for bag in bags], atol=1e-4)
    assert novelty.min() < 1 < novelty[-1]
    ours = [list(still_of(IMAGE, graphs.bundle, image).scores.values()) for image in views]
    assert_allclose(graphs("image-head", bag=bags)["scores"], ours, atol=1e-4)
    assert not graphs.unused


def test_segments(stills_bundle, views, watch):
    graphs, ours = Exported(stills_bundle, "segment"), []
    classes, offset = len(graphs.model.classes), votes.MOST_AGAINST + 128 * graphs.model.textons.forest.trees
    watch(votes, "sum_votes", lambda _, *given: ours.append(given[-1].view(np.int16)[:, :classes] - offset))
    for image in views:
        still_of(SEGMENT, graphs.bundle, image)
        theirs = check_textons(graphs, "segment", image)
        prior = graphs("segment-prior", bag=theirs["bag"])["prior"]
        assert_allclose(theirs["votes"] + prior - 0.5, ours[-1], atol=0.51)  # The runtime rounds the prior down.
    assert not graphs.unused


def test_graphs_are_standard_and_describe_themselves(stills_bundle):
    page = (Path(__file__).parents[3] / "docs/onnx.md").read_text(encoding="utf-8")
    for path in (STARTER, ACTIONS["paper"], FROZEN / "detector.kgb", stills_bundle):
        for packed in graph_files(read_container(path, BUNDLE)).values():
            model = onnx.load_model_from_string(packed)
            onnx.checker.check_model(model, full_check=True)
            opsets = {each.domain: each.version for each in model.opset_import}
            assert (model.ir_version, opsets) == (10, {"": 21, "ai.onnx.ml": 5})
            assert json.loads({each.key: each.value for each in model.metadata_props}["classes"])
            assert all(each.doc_string for each in (model, *model.graph.input, *model.graph.output))
            assert all(each.type.tensor_type.shape.dim[0].dim_param == "N" for each in model.graph.input)
            names = [each.name for each in (*model.graph.input, *model.graph.output)]
            assert [
                name for name in names + [each.key for each in model.metadata_props] if f"`{name}`" not in page
            ] == []


@pytest.mark.parametrize(("name", "task"), [("paper", "action"), ("starter", "action"), ("starter", "pose")])
def test_a_batch_may_be_empty(name, task):
    graphs, types = Exported(ACTIONS[name], task), {"tensor(float)": "float32"}
    for graph in sorted(graphs.unused):
        wanted = graphs.session(graph).get_inputs()
        empty = {each.name: np.zeros((0, *each.shape[1:]), types.get(each.type, each.type[7:-1])) for each in wanted}
        for key, value in graphs(graph, **empty).items():
            assert (len(value), value.any()) == (key == "bost", False)
