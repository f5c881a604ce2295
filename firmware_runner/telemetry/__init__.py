"""What a run knows of itself: its state, speed and memory."""
