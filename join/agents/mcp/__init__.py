"""Rooms as MCP tools."""
