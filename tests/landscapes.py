"""Drawn views of sky, grass, water and brick, which differ in colour and in texture."""

import cv2
import numpy as np

COLOURS = {"sky": (235, 200, 150), "grass": (50, 150, 60), "water": (150, 90, 30), "brick": (50, 70, 170)}
CLASSES = list(COLOURS)
SIZE = (96, 128)


def surface(rng, name, size=SIZE):
    """A BGR image of one class: smooth sky, upright blades, level ripples, or courses of brick."""
    y, x = np.indices(size) + rng.integers(16, size=(2, 1, 1))
    pattern = {
        "sky": 0.1 * y,
        "grass": rng.normal(0, 22, size[1]) + rng.normal(0, 10, size),
        "water": 22 * np.sin(y + np.sin(x / 7)),
        "brick": 60 * ((y % 8 == 0) | ((x + 8 * (y // 8)) % 16 == 0)),
    }[name]
    light = COLOURS[name] + rng.normal(0, 8, 3)
    return np.clip(light + pattern[..., None] + rng.normal(0, 3, (*size, 3)), 0, 255).astype(np.uint8)


def landscape(rng, names, size=SIZE):
    """An image and its mask of indices into CLASSES. The first name fills it, the second lies under a slanted
    horizon, and a third is a disc."""
    y, x = np.indices(size) / np.reshape(size, (2, 1, 1))
    horizon, slant, across, down = rng.uniform((0.35, -0.2, 0.3, 0.3), (0.65, 0.2, 0.7, 0.7))
    regions = [y >= 0, y > horizon + slant * (x - 0.5), np.hypot(x - across, y - down) < 0.25]
    image, mask = np.zeros((*size, 3), np.uint8), np.zeros(size, np.uint8)
    for name, region in zip(names, regions, strict=False):
        image[region], mask[region] = surface(rng, name, size)[region], CLASSES.index(name)
    return image, mask


def _save(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image)[1])


def _mixture(rng, number, count):
    """`count` names. The first goes by `number`, so that every class occurs."""
    first = CLASSES[number % len(CLASSES)]
    return [first, *rng.permutation([name for name in CLASSES if name != first])[: count - 1].tolist()]


def write_themes(folder, seed=0, count=32):
    """One label an image: a folder per class, and the returned CSV file."""
    rng, rows = np.random.default_rng([seed, 0]), ["path,label"]
    for number in range(count):
        name = CLASSES[number % len(CLASSES)]
        shade = cv2.resize(rng.uniform(0.85, 1, (6, 8)), SIZE[::-1])  # Without it, all walls are near copies.
        _save(folder / name / f"{number}.png", (surface(rng, name) * shade[..., None]).astype(np.uint8))
        rows.append(f"{name}/{number}.png,{name}")
    (folder / "themes.csv").write_text("\n".join(rows) + "\n")
    return folder / "themes.csv"


def write_tags(folder, seed=0, count=40):
    """One or two labels an image, in the returned CSV file."""
    rng, rows = np.random.default_rng([seed, 1]), ["path,label"]
    for number in range(count):
        names = _mixture(rng, number, 2 if number % 5 else 1)
        _save(folder / "tagged" / f"{number}.png", landscape(rng, names)[0])
        rows += [f"tagged/{number}.png,{name}" for name in names]
    (folder / "tags.csv").write_text("\n".join(rows) + "\n")
    return folder / "tags.csv"


def write_masks(folder, seed=0, count=16):
    """images/, masks/ and classes.txt. Each mask's top two rows are unlabelled."""
    rng = np.random.default_rng([seed, 2])
    for number in range(count):
        image, mask = landscape(rng, _mixture(rng, number, 3))
        mask[:2] = 255
        _save(folder / "images" / f"{number}.png", image)
        _save(folder / "masks" / f"{number}.png", mask)
    (folder / "classes.txt").write_text("\n".join(CLASSES) + "\n")
    return folder
