"""Serving smalltoak's protocol, to whoever holds the one shared token."""
