"""The relay's end of a bridge's connection."""
