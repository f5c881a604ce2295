"""Follows boxes from frame to frame, whatever found them."""
