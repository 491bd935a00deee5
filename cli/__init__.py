"""Argument parsing and printing."""

import gc

# A command's imports make many objects and no garbage, so collecting waits until they are done.
gc.set_threshold(50_000)
