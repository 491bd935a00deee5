"""Sub-rooms: side conversations in files beside their parent's, with the parent's members."""
