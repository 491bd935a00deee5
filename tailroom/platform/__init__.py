"""Calls that depend on the operating system: locks, processes and file watching."""
