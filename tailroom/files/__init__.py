"""A chat file, and the files that lie beside it."""
