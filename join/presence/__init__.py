"""Who is in a room, on what, and how far each has read."""
