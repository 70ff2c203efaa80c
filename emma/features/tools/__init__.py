"""Tools on MCP servers that the operator has set up. Each person calls them as themselves."""
