"""The relay at an MQTT broker."""
