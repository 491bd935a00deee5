"""What a participant runs."""
