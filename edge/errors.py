"""The one error that blames the input."""


class InputError(ValueError):
    """A file, frame or setting cannot be used. The message names it, the cause and the fix."""
