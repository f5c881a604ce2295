"""The image and segment sections of a bundle."""

MAX_CLASSES = 255
