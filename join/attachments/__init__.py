"""Attaching files, and getting those that others attached."""
