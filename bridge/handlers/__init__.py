"""What commands can ask of the background process. Every module here is loaded at start."""
