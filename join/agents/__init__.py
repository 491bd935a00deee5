"""Coding agents as members: hooks, MCP, setup and local models."""
