"""The Python API, which `tailroom` exports. The commands, MCP and the terminal chat call it."""
