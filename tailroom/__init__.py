"""Chat rooms that are plain markdown files."""
