"""Flows, served as MCP tools."""
