"""What a machine keeps in its home folder."""
