"""Mirroring a file through an existing smalltoak server."""
