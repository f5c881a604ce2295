"""The web page for aiming a camera."""
