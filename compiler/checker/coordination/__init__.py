"""The properties that make an agent a team, or give it a strategy."""
