"""Handing the background process to the system's service manager."""
