"""The live runner under outages, over a million frames, when slowed, and at rest. Needs mosquitto and mediamtx."""
