"""Training, scoring and predicting, with a folder for each task."""
