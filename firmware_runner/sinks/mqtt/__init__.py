"""The MQTT sink, with discovery for Home Assistant."""
