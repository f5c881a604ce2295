"""Data sets, fitting and evaluation, with one subpackage per task."""

import os

from kinegrove.edge.pipeline import MAX_SIDE

# OpenCV checks a file's header against this before it allocates. It reads the variable once, as it loads.
os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(MAX_SIDE**2))
