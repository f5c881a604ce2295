from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, jaccard_score

from kinegrove.trainer.data.pictures import Picture
from kinegrove.trainer.tasks.stills.image import accuracy as by_image
from kinegrove.trainer.tasks.stills.image.dataset import LabelledImages
from kinegrove.trainer.tasks.stills.segment import accuracy as by_pixel


def labelled(classes, labels, several=False):
    pictures = [Picture.unlabelled(Path(f"{n}.png"), n) for n in range(len(labels))]
    targets = np.array([[name in own for name in classes] for own in labels])
    return LabelledImages(list(classes), pictures, targets, several)


def summarise_images(data, known, scores):
    return by_image.summarise(data, by_image.Answers(list(known), scores, np.zeros(len(scores), bool)))


def test_one_label_is_ranked_by_name_and_an_unknown_class_is_missed():
    scores = np.tile([0.3, 0.25, 0.2, 0.12, 0.08, 0.05], (4, 1))
    summary = summarise_images(labelled("abfz", "fbaz"), "fedcba", scores)
    assert (summary["top1"], summary["top5"]) == (0.25, 0.5)
    assert (summary["confusion"]["rows"], summary["confusion"]["columns"]) == (list("fedcbaz"), list("fedcba"))
    assert summary["confusion"]["counts"] == [[count, 0, 0, 0, 0, 0] for count in (1, 0, 0, 0, 1, 1, 1)]
    lines = by_image.format_summary(summary).splitlines()
    assert (lines[0], lines[-1]) == ("4 images. Top-1: 25.0%. Top-5: 50.0%.", "   7 1 . . . . .  z")


def test_an_unknown_class_is_missed_even_among_under_five():
    assert summarise_images(labelled("az", "az"), "ab", np.eye(2))["top5"] == 0.5


def test_several_labels_get_an_average_precision_each():
    scores = np.array([[0.9, 0, 0.9], [0.1, 0, 0.8], [0.2, 0, 0.7], [0.3, 0, 0.1]])
    summary = summarise_images(labelled("abz", ["ab", "", "a", "z"], several=True), "bca", scores)
    assert summary["classes"] == {
        "a": {"images": 2, "ap": round((1 + 2 / 3) / 2, 4)},
        "b": {"images": 1, "ap": 1},
        "z": {"images": 1, "ap": 0},
    }
    assert by_image.format_summary(summary).startswith("4 images. Mean AP: 61.1%.")


@pytest.mark.parametrize("known", ["abcd", "cxab"])
def test_pixels_are_scored_by_name_as_scikit_learn_does(known):
    rng, classes = np.random.default_rng(0), "abcde"
    truth = rng.choice(np.array([0, 1, 2, 4, 255], np.uint8), (3, 20, 30))
    answers = rng.integers(4, size=truth.shape, dtype=np.uint8)
    tallies = [by_pixel.tally(own, 5, answer, 4) for own, answer in zip(truth, answers, strict=True)]
    summary = by_pixel.summarise(sum(tallies), list(classes), list(known), 3)

    true, given = np.array(list(classes))[truth[truth != 255]], np.array(list(known))[answers[truth != 255]]
    overlaps = jaccard_score(true, given, labels=list("abce"), average=None)
    assert summary["classes"] == {
        name: {"pixels": np.sum(true == name), "iou": round(iou, 4)} for name, iou in zip("abce", overlaps, strict=True)
    }
    expected = accuracy_score(true, given), overlaps.mean()
    assert (summary["pixel_accuracy"], summary["mean_iou"]) == pytest.approx(expected, abs=1e-4)
    assert f"Mean IoU: {overlaps.mean():.1%}" in by_pixel.format_summary(summary)
