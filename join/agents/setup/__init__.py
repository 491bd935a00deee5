"""Wiring an agent runtime: its hooks, the MCP server and the skill."""
