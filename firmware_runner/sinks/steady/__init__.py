"""Results without their flicker, for the sinks that publish a state."""
