"""The MCP server: a front door like the CLI, for agents."""
