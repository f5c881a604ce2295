"""Fitting and scoring action models."""
