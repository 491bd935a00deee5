"""Rooms as the relay holds them: their settings, logs and messages."""
