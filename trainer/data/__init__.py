"""Users' data sets: finding, reading and checking them."""
