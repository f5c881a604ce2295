"""Data sets, fitting and evaluation, with one subpackage per task."""
