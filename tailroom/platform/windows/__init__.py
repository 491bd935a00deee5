"""What Windows does differently. Only its neighbours import this, and only on Windows."""
