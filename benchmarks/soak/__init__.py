"""The live runner under outages, over a million frames, and when slowed. Needs mosquitto and mediamtx."""
