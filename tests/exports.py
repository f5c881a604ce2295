"""One small set of labelled photos, written as each labelling tool exports it."""

import base64
import json

import cv2
import numpy as np

SIZE = 64, 48
CLASSES = ["cat", "dog"]
TRIANGLE = [(30, 10), (50, 12), (40, 40)]
# Each photo's objects, as a class and a box or a polygon.
SPLITS = {
    "train": {"a": [("dog", (0, 3, 21, 48)), ("cat", TRIANGLE)], "b 1.2": [("cat", (7, 1, 64, 30))], "c": []},
    "valid": {"d": [("cat", (5, 6, 17, 19)), ("dog", (20, 6, 40, 41))]},
}


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = content if isinstance(content, str | bytes) else json.dumps(content)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def png(name, size=SIZE):
    pixels = np.random.default_rng(ord(name[0])).integers(0, 256, (size[1], size[0], 3), np.uint8)
    return cv2.imencode(".png", pixels)[1].tobytes()


def box_of(shape):
    return shape if isinstance(shape, tuple) else (*np.min(shape, 0).tolist(), *np.max(shape, 0).tolist())


def coco(photos):
    images = [{"id": n, "file_name": f"{name}.png", "width": 64, "height": 48} for n, name in enumerate(photos, 1)]
    rows = []
    for image, objects in enumerate(photos.values(), 1):
        for name, shape in objects:
            left, top, right, bottom = box_of(shape)
            row = {"image_id": image, "category_id": CLASSES.index(name) + 1}
            outline = [] if isinstance(shape, tuple) else [np.ravel(shape).tolist()]
            rows.append(row | {"bbox": [left, top, right - left, bottom - top], "segmentation": outline})
    return {"images": images, "annotations": rows, "categories": [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}]}


def yolo(_, objects):
    rows = []
    for name, shape in objects:
        if isinstance(shape, tuple):
            shape = [np.add(shape[:2], shape[2:]) / 2, np.subtract(shape[2:], shape[:2])]
        rows.append(" ".join([str(CLASSES.index(name)), *(f"{each:.6f}" for each in np.divide(shape, SIZE).flat)]))
    return "\n".join(rows)


def voc(photo, objects, source="<database>Unknown</database>", shifts=(1, 0)):
    text = f"<annotation><filename>{photo}.png</filename><source>{source}</source>"
    text += "<size><width>64</width><height>48</height></size>"
    for name, shape in objects:
        edges = zip(("xmin", "ymin", "xmax", "ymax"), np.add(box_of(shape), np.repeat(shifts, 2)), strict=True)
        text += f"<object><name>{name}</name><difficult>0</difficult>"
        text += (
            "<part><name>head</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>3</xmax><ymax>3</ymax></bndbox></part>"
        )
        text += f"<bndbox>{''.join(f'<{key}>{value}</{key}>' for key, value in edges)}</bndbox>"
        if isinstance(shape, list):
            corners = enumerate(np.add(shape, shifts[1]), 1)
            text += f"<polygon>{''.join(f'<x{n}>{x}</x{n}><y{n}>{y}</y{n}>' for n, (x, y) in corners)}</polygon>"
        text += "</object>"
    return text + "</annotation>"


def labelme(photo, objects, embed=False):
    shapes = [
        {"label": name, "points": shape, "group_id": None, "shape_type": "polygon"}
        if isinstance(shape, list)
        else {"label": name, "points": [[shape[2], shape[1]], [shape[0], shape[3]]], "shape_type": "rectangle"}
        for name, shape in objects
    ]
    image = {
        "imagePath": f"..\\photos\\{photo}.png",
        "imageData": base64.b64encode(png(photo)).decode() if embed else None,
    }
    return {"version": "5.5.0", "flags": {}, "shapes": shapes, **image, "imageHeight": 48, "imageWidth": 64}


def export(folder, images, labels=None, write=None, splits=SPLITS, **files):
    """`images` and `labels` are patterns of paths, with {split} and {name}. In `files`, __ stands for a full stop."""
    for split, photos in splits.items():
        for name, objects in photos.items():
            if images:
                put(folder / images.format(split=split, name=name), png(name))
            if labels and (content := write(name, objects)):
                put(folder / labels.format(split=split, name=name), content)
    for name, content in files.items():
        put(folder / name.replace("__", "."), content)
    return folder


def facts(data):
    """All that a fit reads of a data set."""
    return (
        data.classes,
        data.category_ids,
        [
            (
                (each.path.stem, each.id, each.size, each.source, each.read().tobytes()),
                [(own.dtype, own.tolist()) for own in (each.boxes, each.labels, each.crowd)],
                [mask and mask.rle(each.size[::-1]) for mask in each.masks],
            )
            for each in data.pictures
        ],
    )
