"""Fits and scores upper-body pose."""
