"""Streaming action recognition."""
