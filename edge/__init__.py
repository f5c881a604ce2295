"""Frames in, results out: the bundle reader, tree tables, kernels and one subpackage per task."""
