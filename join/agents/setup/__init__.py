"""Setting up an agent runtime: its hooks, the MCP server and the skill."""
