"""Makes the starter bundle."""
