"""Delivering a chat to a named reader, each line once."""
