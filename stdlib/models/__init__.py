"""Requests to models: the providers, their wire formats, and what surrounds a request."""
