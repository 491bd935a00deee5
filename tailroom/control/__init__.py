"""The Unix socket over which commands reach the background process."""
