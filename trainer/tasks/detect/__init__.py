"""Trains and scores the object detector."""
