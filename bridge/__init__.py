"""Keeps files and rooms in step: the background process and all that runs in it."""
