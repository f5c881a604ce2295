"""Training and scoring for `edge.stills`."""
