"""Results as colours, captions and lines on a picture."""
