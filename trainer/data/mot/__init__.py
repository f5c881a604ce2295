"""Labelled tracks, in the format of MOTChallenge."""
