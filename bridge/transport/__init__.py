"""Reaching a relay: directly, by long-polling or through an MQTT broker."""
