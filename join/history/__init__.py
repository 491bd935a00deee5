"""A room's past: searching it, and keeping it in git. Both only read the chat file."""
