"""Calls that leave Emma: who may make them, which wait for the person, and the operator's MCP servers."""
