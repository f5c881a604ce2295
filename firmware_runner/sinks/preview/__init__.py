"""The web page for aiming a camera, and for drawing zones and lines on its picture."""
