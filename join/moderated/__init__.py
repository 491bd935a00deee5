"""Rooms with a moderator, a floor and a resolution."""
