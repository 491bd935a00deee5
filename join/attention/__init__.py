"""What a person has not read, and what needs them."""
