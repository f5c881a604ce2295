"""Reads and writes video files, with true times."""
