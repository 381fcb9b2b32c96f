"""Carries out tools: Python functions, requests, programs and those of MCP servers."""
