"""Work that runs beside each served room. Every module here is loaded at start."""
