"""What bridges and relays say to each other: frames, line ids, tokens and invites."""
