"""The task `image`: one label for an image, or several."""
