import json
import shutil
import signal
from urllib.parse import urlsplit

import numpy as np

from kinegrove.trainer.tasks.action.dataset import load_clips
from tests.browser import Page
from tests.programs import wait_for
from tests.reviews import rows, serving, write_clip
from tests.scenes import scene, wall
from tests.videos import write_video

DELETE = "\ue017"
VIDEO = "document.querySelector('video')"


def swinging_sign(frames):
    """It moves across as `sweep` does, but farther and faster."""
    sign = np.random.RandomState(5).randint(0, 2, (8, 6)).astype(np.uint8).repeat(4, 0).repeat(4, 1) * 70 + 10
    for number in range(frames):
        image, x = wall(), round(70 + 26 * np.cos(number * np.pi / 9))
        image[45:77, x : x + 24] = sign
        yield image


def day_in_the_yard(path, seed):
    """A true sweep at 1 s, the sign at 12 s, a true bounce at 23 s, and the sign again at 34 s."""
    takes = scene("sweep", 75, seed), list(swinging_sign(75)), scene("bounce", 75, seed), list(swinging_sign(65))[5:]
    return write_video(path, [image for take in takes for image in take[:1] * 25 + take + take[-1:] * 175])


def starts(cli, video, model, *flags):
    code, out, said = cli("run", video, "--model", model, "--events-only", *flags)
    assert code == 0, said
    return [
        (each["label"], int(each["time"] // 11))
        for each in map(json.loads, out.splitlines())
        if each["state"] == "start"
    ]


def laptop(browser, address):
    page = Page(browser, address, "mouse")
    page.resize(1280, 720)
    wait_for(lambda: page.text("#hint"))
    return page


def test_from_false_alarms_through_review_and_training_to_a_model_without_them(bundle, browser, cli, tmp_path):
    model, clips = shutil.copy(bundle, tmp_path / "model.kgb"), tmp_path / "clips"
    today, tomorrow = (day_in_the_yard(tmp_path / f"{seed}.mp4", seed) for seed in (5, 7))
    raised = [("sweep", 0), ("sweep", 1), ("bounce", 2), ("sweep", 3)]
    assert starts(cli, today, model, "--clips", clips) == starts(cli, tomorrow, model) == raised
    with serving(clips, "--model", model) as (_, address):
        page = laptop(browser, address)
        wait_for(lambda: page.run(f"{VIDEO}.videoWidth === 160 && {VIDEO}.played.length"))
        assert wait_for(
            lambda: page.run(
                "(c => c.getContext('2d').getImageData(0, 0, c.width, c.height).data.some(Boolean))(boxes)"
            )
        )
        total = len(list(clips.glob("*.json")))
        for marked in range(total):
            wait_for(lambda n=marked: f"{n} of {total}" in page.text("#count") and not page.run("right.disabled"))
            minutes, seconds = page.text("#subtitle").split()[0].split(":")
            page.press("w" if (60 * int(minutes) + float(seconds)) // 11 in (1, 3) else "r")
        wait_for(lambda: "That was the last" in page.text("#hint"))
        page.run(f"{VIDEO}.pause()")  # It would take more of the processor than the training does.
        page.tap("#train")
        wait_for(lambda: page.text("#stage"))
        wait_for(lambda: page.text("#scores") or page.text("#failure"), 600, every=0.5)
        table = page.run("[...document.querySelectorAll('#unseen tbody tr')].map(row => row.innerText.split('\\t'))")
        assert [row[:4] for row in table] == [["Old", "2", "0", "2"], ["New", "2", "0", "0"]], page.text("#training")
        assert not (tmp_path / "model-2.kgb").exists()
        page.tap("#export")
        wait_for(lambda: "model-2.kgb" in page.text("#saved"))
    assert model.read_bytes() == bundle.read_bytes()
    for video in (today, tomorrow):
        assert starts(cli, video, tmp_path / "model-2.kgb") == [("sweep", 0), ("bounce", 2)]


def test_ranges_are_dragged_named_moved_and_undone_and_outlive_a_killed_server(browser, tmp_path):
    write_video(tmp_path / "videos/<i>a.mp4", scene("sweep", 251))
    labels = tmp_path / "videos/labels.csv"

    def saved(*expected):
        def read():
            return sorted((row["label"], round(float(row["start"])), round(float(row["end"]))) for row in rows(labels))

        wait_for(lambda: labels.exists() and read() == sorted(expected))
        wait_for(lambda: page.run("document.querySelectorAll('#ranges button:not(.draft)').length") == len(expected))

    with serving(tmp_path / "videos") as (process, address):
        page = laptop(browser, address)
        wait_for(lambda: not page.run("rest.disabled"))
        page.drag("#ranges", (0.1, 0.5), (0.2, 0.5), (0.3, 0.5))
        page.press("<b>wave\ue007")
        saved(("<b>wave", 1, 3))
        page.drag("#ranges", (0.8, 0.5), (0.7, 0.5), (0.6, 0.5))
        page.press("1")
        saved(("<b>wave", 1, 3), ("<b>wave", 6, 8))
        page.drag("#ranges", (0.298, 0.5), (0.35, 0.5), (0.4, 0.5))
        saved(("<b>wave", 1, 4), ("<b>wave", 6, 8))
        page.tap("#ranges", (0.7, 0.5))
        page.press(DELETE)
        saved(("<b>wave", 1, 4))
        page.press("uu")
        saved(("<b>wave", 1, 3), ("<b>wave", 6, 8))
        assert page.run("document.querySelectorAll('b, i').length") == 0
        process.kill()
        process.wait()
        page.tap("#rest")
        wait_for(lambda: "does not answer" in page.text("#error"))
    with serving(tmp_path / "videos", port=urlsplit(address).port) as (process, _):
        page.resize(390, 800)
        assert page.run("document.documentElement.scrollWidth") <= 390
        page.tap("#rest")
        wait_for(lambda: len(rows(labels)) >= 4)
        page.resize(1280, 720)
        page.drag("#ranges", (0.36, 0.5), (0.42, 0.5), (0.45, 0.5))
        page.press("1")
        wait_for(lambda: page.text("#hint").startswith("Saved: <b>wave, 0:03.6 to 0:04.5"))
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
    assert [clip.label for clip in load_clips([labels]) if clip.start > 0.5] == [
        "<b>wave",
        *["<b>wave", "background"] * 2,
    ]


def test_a_range_that_is_dragged_on_a_clip_is_the_verdict_on_its_actor(browser, tmp_path):
    write_clip(folder := tmp_path / "clips", "c")
    with serving(folder) as (_, address):
        page = laptop(browser, address)
        wait_for(lambda: not page.run("right.disabled"))
        page.drag("#ranges", (0.25, 0.5), (0.4, 0.5), (0.5, 0.5))
        page.press("w")
        wait_for(lambda: page.text("#count") == "1 of 1 clip marked")
    (clip,) = load_clips([folder / "labels.csv"])
    assert (clip.label, round(clip.start), round(clip.end), clip.xyxy) == ("background", 1, 2, (36, 16, 97, 74))


def test_five_thousand_clips_are_filtered_and_the_most_doubtful_come_first(browser, tmp_path):
    write_clip(folder := tmp_path / "clips", "c")
    record = json.loads((folder / "c.json").read_text()) | {"boxes": []}
    for number in range(4999):
        own = {
            "label": "bounce" if number % 2 else "sweep",
            "confidence": 0.5 if number == 777 else 0.9,
            "time": number,
        }
        (folder / f"c{number}.json").write_text(json.dumps(record | own))
    with serving(folder) as (_, address):
        page = laptop(browser, address)
        assert page.text("#title") == "bounce 50%"
        assert page.run("list.children.length") < 40
        page.press("2")
        wait_for(lambda: page.text("#count") == "1 of 5,000 clips marked")
        (choice,) = page.send("element", {"using": "css selector", "value": "option[value=renamed]"}).values()
        page.send(f"element/{choice}/click", {})
        wait_for(lambda: page.run("[...list.children].map(row => row.children[1].textContent)") == ["→ sweep"])
    assert [(row["clip"], row["label"]) for row in rows(folder / "labels.csv")] == [("c777", "sweep")]
