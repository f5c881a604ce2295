"""Files that are not video: settings, JSON lines, and what a command may replace."""
