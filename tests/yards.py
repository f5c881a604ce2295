"""What real cameras show, drawn in integers: several movers at once, shake and snow."""

import numpy as np

SHAKE = 6  # Half pixels, either way.


def yard(size=(240, 320), frames=50, movers=((0.2, 0.3), (0.5, 0.7), (0.8, 0.3)), shake=True, snow=True):
    """Grey frames of `size` (height, width). A speckled block swings about each of `movers`: shares of x and y.

    The camera shakes by whole and half pixels. Snow starts after a third of the frames.
    """
    random, (rows, columns), side = np.random.RandomState(0), size, max(min(size) // 40, 1)
    ground = random.randint(70, 170, (rows // 8 + 3, columns // 8 + 3)).astype(np.uint16).repeat(8, 0).repeat(8, 1)
    for axis in (0, 1, 0, 1):  # As soft as a lens makes it.
        ground = (np.roll(ground, 1, axis) + 2 * ground + np.roll(ground, -1, axis)) // 4
    blocks = [random.randint(0, 2, (8, 4)).repeat(side, 0).repeat(side, 1) * 50 + 5 for _ in movers]
    images = []
    for number in range(frames):
        world = ground.copy()
        for turn, ((across, down), block) in enumerate(zip(movers, blocks, strict=True)):
            swing = (abs((number + 5 * turn) % 20 - 10) - 5) * side // 3
            x, y = int(across * columns) - 2 * side + swing, int(down * rows) - 4 * side + turn % 2 * swing
            part = block[max(-y, 0) :, max(-x, 0) :]
            target = world[max(y, 0) :, max(x, 0) :][: part.shape[0], : part.shape[1]]
            target[:] = part[: target.shape[0], : target.shape[1]]
        dy, dx = random.randint(2 * SHAKE + 1, size=2) if shake and number else (SHAKE, SHAKE)
        views = (world[(dy + i) // 2 :, (dx + j) // 2 :][:rows, :columns] for i in (0, 1) for j in (0, 1))
        image = (sum(views) // 4).astype(np.uint8)
        if snow and 3 * number >= frames:
            image.flat[random.randint(image.size, size=image.size // 300 + 1)] = 250
        images.append(image)
    return images
