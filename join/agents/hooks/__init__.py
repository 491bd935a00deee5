"""Waking an agent for its mentions, at the end of a turn or while it is idle."""
