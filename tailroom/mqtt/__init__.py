"""An MQTT broker as a pipe for the same pinned TLS that a direct connection uses."""
