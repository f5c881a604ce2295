"""From frames to the planes that models read."""
