"""The ways of fitting that several tasks share."""
