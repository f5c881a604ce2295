"""The bundle: its file, its checked fields, and the models in it."""
