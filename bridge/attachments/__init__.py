"""Carrying attachments between this machine and the others."""
