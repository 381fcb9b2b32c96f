"""The dashboard: its pages, and the routes that feed them."""
