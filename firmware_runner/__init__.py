"""The headless loop: sources, sinks and the FPS log."""
