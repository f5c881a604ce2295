"""Saves takes from a camera, for training."""
