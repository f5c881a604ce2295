"""Objects: a cascade over windows proposes boxes, which are then refined and rescored."""
