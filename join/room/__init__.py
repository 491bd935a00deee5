"""What a participant does to a room: create, join, post and end."""
