"""Sending mentions elsewhere: to the desktop, to a URL, or to a command."""
