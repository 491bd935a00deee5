"""What to do about a file that changed other than by growing."""
